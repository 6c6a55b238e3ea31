// SPDX-License-Identifier: GPL-2.0
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/resource.h>
#include "image/io.h"
#include "image/pins.h"
#include "util/thread.h"

#define DESCRIPTOR_SHARE 4 /* use at most 1/4 of RLIMIT_NOFILE */
#define MAX_PINS	 65536
#define NR_PARENTS	 1024
/* Keep a pin for this long, so that a file that is mapped repeatedly is opened only once. */
#define LINGER_NS NS_PER_S

struct pin {
	struct file_id id;
	struct mapper mapper;
	u64 time; /* when it was last mapped */
	int fd;
	bool queued;
	TAILQ_ENTRY(pin) link;
	STAILQ_ENTRY(pin) queue_link;
	char path[];
};

struct pins {
	struct finder finder; /* like the machine's, but with no pins */
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t work;
	bool closing;
	void *by_id;
	TAILQ_HEAD(, pin) all; /* the least recently mapped first */
	STAILQ_HEAD(, pin) queue;
	size_t count;
	size_t most;
	s32 parents[NR_PARENTS]; /* of recent processes, by the low bits of their IDs */
};

static void *run(void *context)
{
	struct pins *pins = context;

	pthread_mutex_lock(&pins->lock);
	while (!pins->closing) {
		struct pin *pin = STAILQ_FIRST(&pins->queue);
		int fd;

		if (!pin) {
			pthread_cond_wait(&pins->work, &pins->lock);
			continue;
		}
		STAILQ_REMOVE_HEAD(&pins->queue, queue_link);
		pthread_mutex_unlock(&pins->lock);
		fd = finder__pin(&pins->finder, &pin->id, &pin->mapper);
		pthread_mutex_lock(&pins->lock);
		pin->fd = fd;
		pin->queued = false;
	}
	pthread_mutex_unlock(&pins->lock);
	return NULL;
}

struct pins *pins__new(const struct finder *finder)
{
	struct pins *pins = malloc(sizeof(*pins));
	struct rlimit limit = {};

	if (!pins)
		return NULL;
	getrlimit(RLIMIT_NOFILE, &limit);
	*pins = (struct pins){
		.finder = { .symfs = finder->symfs, .live = true },
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.work = PTHREAD_COND_INITIALIZER,
		.all = TAILQ_HEAD_INITIALIZER(pins->all),
		.queue = STAILQ_HEAD_INITIALIZER(pins->queue),
		.most = MIN(limit.rlim_cur / DESCRIPTOR_SHARE, MAX_PINS),
	};
	if (!thread__start(&pins->thread, "rtit-files", run, pins))
		return pins;
	free(pins);
	return NULL;
}

static void remove_pin(struct pins *pins, struct pin *pin)
{
	tdelete(&pin->id, &pins->by_id, file_id__compare);
	TAILQ_REMOVE(&pins->all, pin, link);
	pins->count--;
	io__close(&pin->fd);
	free(pin);
}

void pins__free(struct pins *pins)
{
	if (!pins)
		return;
	pthread_mutex_lock(&pins->lock);
	pins->closing = true;
	pthread_cond_signal(&pins->work);
	pthread_mutex_unlock(&pins->lock);
	pthread_join(pins->thread, NULL);
	for (struct pin *pin = TAILQ_FIRST(&pins->all), *next; pin; pin = next) {
		next = TAILQ_NEXT(pin, link);
		remove_pin(pins, pin);
	}
	free(pins);
}

static struct pin *find(const struct pins *pins, const struct file_id *id)
{
	struct file_id **found = tfind(id, &pins->by_id, file_id__compare);

	return found ? container_of(*found, struct pin, id) : NULL;
}

static struct pin *add(struct pins *pins, const struct file_id *id)
{
	size_t size = strlen(id->path) + 1;
	struct pin *pin = pins->count < pins->most ? calloc(1, sizeof(*pin) + size) : NULL;

	if (!pin)
		return NULL;
	pin->id = *id;
	pin->id.path = memcpy(pin->path, id->path, size);
	pin->fd = -1;
	if (!tsearch(&pin->id, &pins->by_id, file_id__compare)) {
		free(pin);
		return NULL;
	}
	pins->count++;
	return pin;
}

/* If the file cannot be pinned, the decoder opens it later, and reports an error if it is gone. */
static void note_mapping(struct pins *pins, const struct sideband *event)
{
	const struct file_id id = file_id__of(event, &event->mmap.build_id);
	struct pin *pin = find(pins, &id);

	if (pin)
		TAILQ_REMOVE(&pins->all, pin, link);
	else
		pin = add(pins, &id);
	if (!pin)
		return;
	TAILQ_INSERT_TAIL(&pins->all, pin, link);
	pin->time = MAX(pin->time, event->time);
	if (pin->fd >= 0 || pin->queued)
		return;
	pin->mapper = (struct mapper){ event->pid, pins->parents[(u32)event->pid % NR_PARENTS],
				       event->mmap.start, event->mmap.start + event->mmap.size };
	pin->queued = true;
	STAILQ_INSERT_TAIL(&pins->queue, pin, queue_link);
	pthread_cond_signal(&pins->work);
}

void pins__note(struct pins *pins, const struct sideband *event)
{
	pthread_mutex_lock(&pins->lock);
	if (event->kind == SIDEBAND_FORK && event->pid != event->parent.pid)
		pins->parents[(u32)event->pid % NR_PARENTS] = event->parent.pid;
	if (event->kind == SIDEBAND_MMAP && !event->mmap.kernel && event->mmap.path[0] == '/' &&
	    (event->mmap.build_id.size || event->mmap.inode))
		note_mapping(pins, event);
	pthread_mutex_unlock(&pins->lock);
}

int pins__open(struct pins *pins, const struct file_id *id)
{
	const struct pin *pin;
	int fd = -1;

	pthread_mutex_lock(&pins->lock);
	pin = find(pins, id);
	if (pin)
		fd = pin->fd;
	pthread_mutex_unlock(&pins->lock);
	/* Only our caller expires pins, so the descriptor is still open. */
	return fd < 0 ? -ENOENT : io__open("/proc/self/fd/%d", fd);
}

void pins__expire(struct pins *pins, u64 time)
{
	pthread_mutex_lock(&pins->lock);
	for (struct pin *pin = TAILQ_FIRST(&pins->all), *next;
	     pin && !pin->queued && pin->time + LINGER_NS < time; pin = next) {
		next = TAILQ_NEXT(pin, link);
		remove_pin(pins, pin);
	}
	pthread_mutex_unlock(&pins->lock);
}

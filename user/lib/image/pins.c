// SPDX-License-Identifier: GPL-2.0
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/resource.h>
#include "image/io.h"
#include "image/jitdump.h"
#include "image/perfmap.h"
#include "image/pins.h"
#include "util/thread.h"
#include "util/vec.h"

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
	struct stat status; /* when it was opened */
	struct perfmap_place place; /* of a perf map, which may not exist yet */
	bool is_perf_map;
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
	pthread_cond_t idle;
	size_t nr_queued;
	bool overflowed;
	bool closing;
	void *by_id;
	TAILQ_HEAD(, pin) all; /* the least recently mapped first */
	STAILQ_HEAD(, pin) queue;
	size_t count;
	size_t most;
	s32 parents[NR_PARENTS]; /* of recent processes, by the low bits of their IDs */
};

static int open_pin(const struct pins *pins, struct pin *pin)
{
	int fd = -1;

	if (pin->is_perf_map) {
		io__close(&pin->place.directory);
		pin->place = perfmap__locate(pin->mapper.pid);
	} else {
		fd = finder__pin(&pins->finder, &pin->id, &pin->mapper);
		if (fd >= 0)
			fstat(fd, &pin->status);
	}
	return fd;
}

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
		fd = open_pin(pins, pin);
		pthread_mutex_lock(&pins->lock);
		pin->fd = fd;
		pin->queued = false;
		if (!--pins->nr_queued)
			pthread_cond_signal(&pins->idle);
	}
	pthread_mutex_unlock(&pins->lock);
	return NULL;
}

struct pins *pins__new(const char *symfs)
{
	struct pins *pins = malloc(sizeof(*pins));
	struct rlimit limit = {};

	if (!pins)
		return NULL;
	getrlimit(RLIMIT_NOFILE, &limit);
	*pins = (struct pins){
		.finder = { .symfs = (char *)symfs, .live = true },
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.work = PTHREAD_COND_INITIALIZER,
		.idle = PTHREAD_COND_INITIALIZER,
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
	io__close(&pin->place.directory);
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

	pins->overflowed |= !pin;
	if (!pin)
		return NULL;
	pin->id = *id;
	pin->id.path = memcpy(pin->path, id->path, size);
	pin->fd = -1;
	pin->place.directory = -1;
	if (!tsearch(&pin->id, &pins->by_id, file_id__compare)) {
		free(pin);
		return NULL;
	}
	pins->count++;
	return pin;
}

/* If the file cannot be pinned, the decoder opens it later, and reports an error if it is gone. */
static void note_file(struct pins *pins, const struct sideband *event, const struct file_id *id,
		      bool is_perf_map)
{
	struct pin *pin = find(pins, id);

	if (pin)
		TAILQ_REMOVE(&pins->all, pin, link);
	else
		pin = add(pins, id);
	if (!pin)
		return;
	TAILQ_INSERT_TAIL(&pins->all, pin, link);
	pin->time = MAX(pin->time, event->time);
	if (pin->queued || pin->fd >= 0 || pin->place.directory >= 0)
		return;
	pin->is_perf_map = is_perf_map;
	pin->mapper = (struct mapper){ event->pid, pins->parents[(u32)event->pid % NR_PARENTS],
				       event->mmap.start, event->mmap.start + event->mmap.size };
	pin->queued = true;
	pins->nr_queued++;
	STAILQ_INSERT_TAIL(&pins->queue, pin, queue_link);
	pthread_cond_signal(&pins->work);
}

static void note_mapping(struct pins *pins, const struct sideband *event)
{
	const struct file_id id = file_id__of(event, &event->mmap.build_id);
	char path[32];

	if (perfmap__is_anonymous(id.path)) {
		snprintf(path, sizeof(path), PERFMAP_PATH, event->pid);
		note_file(pins, event, &(struct file_id){ .path = path }, true);
	} else if (id.path[0] == '/' && (id.build_id.size || id.inode)) {
		note_file(pins, event, &id, false);
	}
}

void pins__note(struct pins *pins, const struct sideband *event)
{
	pthread_mutex_lock(&pins->lock);
	if (event->kind == SIDEBAND_FORK && event->pid != event->parent.pid)
		pins->parents[(u32)event->pid % NR_PARENTS] = event->parent.pid;
	if (event->kind == SIDEBAND_MMAP && !event->mmap.kernel)
		note_mapping(pins, event);
	pthread_mutex_unlock(&pins->lock);
}

static void wait_locked(struct pins *pins)
{
	while (pins->nr_queued)
		pthread_cond_wait(&pins->idle, &pins->lock);
}

void pins__wait(struct pins *pins)
{
	pthread_mutex_lock(&pins->lock);
	wait_locked(pins);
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
	return fd < 0 ? -ENOENT : io__reopen(fd);
}

/* A jitdump file grows, and a build ID is checked when the file is read. */
static bool was_overwritten(const struct pin *pin)
{
	struct stat now;

	return !pin->id.build_id.size && !jit__is_announcement(pin->id.path) &&
	       (fstat(pin->fd, &now) || !io__same_contents(&now, &pin->status));
}

/* A pin changes only while it is queued, which it no longer is once it has a descriptor. */
bool pins__visit(struct pins *pins, pin_visitor *visit, void *context)
{
	VEC(struct pin) copies = {};
	const struct pin *listed;
	bool all;

	pthread_mutex_lock(&pins->lock);
	wait_locked(pins);
	all = !pins->overflowed;
	TAILQ_FOREACH(listed, &pins->all, link)
	all &= !vec_add(&copies, *listed);
	pthread_mutex_unlock(&pins->lock);

	vec_for_each(pin, &copies) {
		int fd;

		if (!pin->is_perf_map) {
			visit(context, &pin->id,
			      pin->fd >= 0 && was_overwritten(pin) ? -ESTALE : pin->fd);
			continue;
		}
		fd = perfmap__open(&pin->place, &pins->finder, pin->id.path);
		if (fd >= 0)
			visit(context, &pin->id, fd);
		io__close(&fd);
	}
	vec_free(&copies);
	return all;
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

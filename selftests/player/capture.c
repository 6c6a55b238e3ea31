// SPDX-License-Identifier: GPL-2.0
/*
 * Linked into rtit with --wrap, this replaces the kernel's side of a capture with a process that
 * plays a stored trace into a ring. All that reads the ring is rtit's own. Give it any -p, and:
 *
 *	PLAY_RECORDING	a recording made with --per-thread of one thread, for its mappings
 *	PLAY_TRACE	its packets from some PSB on, which are played again and again
 *	PLAY_LAPS	how often
 *	PLAY_RATE	in MB/s
 *
 * On standard error it says how long that took, and how large the backlog became.
 */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/user.h>
#include <unistd.h>
#include "capture/backlog.h"
#include "perfdata/reader.h"
#include "util/parse.h"
#include "player.h"

/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp): the linker's names */
typeof(capture__open) __wrap_capture__open;
typeof(capture__describe) __wrap_capture__describe;
typeof(capture__start) __wrap_capture__start;
typeof(backlog__free) __wrap_backlog__free, __real_backlog__free;
typeof(poll) __wrap_poll, __real_poll;

/* Ours, and the player's. */
static int sockets[2];

static const char *variable(const char *name)
{
	const char *value = getenv(name);

	if (!value)
		errx(2, "set %s", name);
	return value;
}

static u64 numeric_variable(const char *name)
{
	u64 value;

	if (!parse__number(variable(name), &value) || !value)
		errx(2, "%s must be a number", name);
	return value;
}

/* Pass on the recording's names and mappings as if they had always held. Returns the thread. */
static s32 read_recording(struct meta *meta, const struct capture_sink *sink)
{
	struct reader reader = {};
	struct rtit_error error;
	struct record record;
	s32 tid = 0;

	if (reader__open(&reader, variable("PLAY_RECORDING"), -1, &error))
		errx(2, "%s", error.message);
	while (reader__next(&reader, &record) > 0) {
		struct sample_id id;
		struct cursor trace;
		void *copy = NULL;

		if (record.type == PERF_RECORD_AUXTRACE)
			reader__trace(&reader, cursor__get(&record.body, u64), &trace, &copy);
		free(copy);
		if (record.type != PERF_RECORD_MMAP2 && record.type != PERF_RECORD_COMM)
			continue;
		memcpy(&tid, record.body.at, sizeof(tid));
		id = (struct sample_id){};
		if (sink) {
			size_t size = record.body.left - sizeof(id);
			size_t head = record.type == PERF_RECORD_COMM ? 8 : 64;

			capture__make_record(sink, record.type, record.misc, record.body.at,
					     MIN(head, size), (const char *)record.body.at + head,
					     &id);
		}
	}
	if (meta) {
		*meta = reader.meta;
		reader.meta = (struct meta){};
	}
	reader__close(&reader);
	return tid;
}

static _Noreturn void play(struct capture *capture)
{
	struct ring *ring = capture->rings.items;
	int fd = open(variable("PLAY_TRACE"), O_RDONLY);
	struct player player = {
		.ring = ring,
		.id = { .pid = ring->tid, .tid = ring->tid, .id = capture->trace->ids.items[0] },
		.watermark = capture->trace->attr.aux_watermark,
		.wake_fd = sockets[1],
		.size = lseek(fd, 0, SEEK_END),
		.laps = numeric_variable("PLAY_LAPS"),
		.rate = numeric_variable("PLAY_RATE") * 1000000,
	};
	char go;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	signal(SIGINT, SIG_IGN);
	close(sockets[0]);
	/* Nothing holds up a processor. Without the right to this, it catches up in bursts. */
	sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ .sched_priority = 1 });
	player.trace = mmap(NULL, player.size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, fd, 0);
	if (player.trace == MAP_FAILED)
		err(2, "%s", variable("PLAY_TRACE"));
	memset(ring->aux, 0, ring->aux_size);
	if (read(sockets[1], &go, 1) == 1)
		fprintf(stderr, "played in %.3f s\n", player__run(&player));
	_exit(0);
}

static void make_ring(struct capture *capture, s32 tid)
{
	struct ring *ring = vec_push(&capture->rings);
	int fd = memfd_create("ring", MFD_CLOEXEC);

	if (!ring || !vec_push(&ring->trace_fds) || fd < 0 ||
	    ftruncate(fd, (off_t)(PAGE_SIZE + capture->data_size + capture->aux_size)) ||
	    ring__map(ring, fd, capture->data_size) ||
	    ring__map_aux(ring, capture->aux_size, true) ||
	    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) ||
	    fcntl(sockets[0], F_SETFL, O_NONBLOCK))
		err(2, "cannot make a ring");
	ring->cpu = -1;
	ring->tid = tid;
	ring->trace_fds.items[0] = sockets[0];
}

int __wrap_capture__open(struct capture *capture, const struct capture_options *options,
			 struct rtit_error *error)
{
	*capture = (struct capture){
		.options = *options,
		.pmu.is_rtit = true,
		.aux_size = options->aux_size ?: CAPTURE_DEFAULT_AUX_SIZE,
		.data_size = CAPTURE_DATA_SIZE,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.poll_fds = calloc(2, sizeof(*capture->poll_fds)),
		.scratch = malloc(PERF_MAX_RECORD_SIZE),
	};
	capture->options.pid = read_recording(&capture->meta, NULL);
	capture->options.per_thread = true;
	capture->trace = (struct event *)meta__trace_event(&capture->meta);
	if (!capture->trace || !capture->poll_fds || !capture->scratch)
		return error__set(error, EINVAL, "cannot play %s", variable("PLAY_RECORDING"));
	capture__size_rings(capture, 1);
	make_ring(capture, capture->options.pid);
	if (!fork())
		play(capture);
	close(sockets[1]);
	return 0;
}

int __wrap_capture__describe(struct capture *capture __maybe_unused,
			     const struct capture_sink *sink)
{
	read_recording(NULL, sink);
	return 0;
}

void __wrap_capture__start(struct capture *capture __maybe_unused)
{
	if (write(sockets[0], "", 1) != 1)
		err(2, "cannot start the player");
}

/* To poll a perf event takes its wake-ups away. */
int __wrap_poll(struct pollfd *fds, nfds_t count, int timeout_ms)
{
	int ready = __real_poll(fds, count, timeout_ms);
	char wakeups[256];

	if (ready > 0 && fds->fd == sockets[0] && fds->revents & POLLIN)
		while (read(sockets[0], wakeups, sizeof(wakeups)) == sizeof(wakeups))
			;
	return ready;
}

void __wrap_backlog__free(struct backlog *backlog)
{
	struct backlog_stats stats;

	if (!backlog)
		return;
	backlog__stats(backlog, &stats);
	fprintf(stderr, "backlog of %" PRIu64 " bytes in memory, %" PRIu64 " in the file\n",
		stats.peak_memory, stats.peak_file_size);
	__real_backlog__free(backlog);
}

/* NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */

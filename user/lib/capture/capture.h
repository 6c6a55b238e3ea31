/* SPDX-License-Identifier: GPL-2.0 */
/* A target being traced: its perf events and their rings. */
#ifndef RTIT_CAPTURE_CAPTURE_H
#define RTIT_CAPTURE_CAPTURE_H

#include <poll.h>
#include <pthread.h>
#include "capture/options.h"
#include "capture/pmu.h"
#include "capture/ring.h"
#include "perfdata/meta.h"
#include "util/process.h"

struct open_event {
	int fd;
	const struct event *event;
};

struct capture {
	struct capture_options options; /* its strings and lists are used only by capture__open() */
	struct pmu pmu;
	struct meta meta;

	/* In @meta. The last two may be NULL. */
	struct event *trace;
	struct event *tracking; /* mappings, threads and switches */
	struct event *kernel_tracking; /* changes to the kernel's text */
	struct event *sampling;

	u64 aux_size;
	u64 data_size;
	u64 aux_charge; /* to @options.aux_quota */
	bool holds; /* a task waits while its ring is nearly full */

	struct pids pids; /* the processes that were there when tracing began */
	struct pids left_out; /* their descendants that are not traced */
	pthread_mutex_t lock;

	VEC(struct open_event) opened;
	VEC(struct ring) rings;
	struct pollfd *poll_fds;
	void *scratch;

	bool ended; /* every traced thread has exited */
	s64 deserted_ms; /* when that was first seen, if the capture continues anyway */
	bool stopped;
	bool paused; /* tracing must not be re-enabled */
	bool drops_switches; /* of each ring's switch records, only the last is kept for now */
	bool has_called_exec;
	u64 nr_holds;
	u64 gaps;
	u64 lost_time; /* a lower bound on the time that the rings were full */
	u64 lost_records; /* times that a ring of records overflowed */
	u64 trace_bytes;
	struct rtit_error warning;
	bool doubtful; /* @warning says that the result may be wrong or incomplete */
};

/* Receives a capture's output. If a handler fails, the function that called it fails too. */
struct capture_sink {
	record_handler *record;
	/* Unless it is a snapshot, the trace stays in place until ring__release(). */
	int (*trace)(void *context, const struct ring_trace *trace);
	void *context;
};

/* All events are disabled when this returns. Call capture__close() even on failure. */
int capture__open(struct capture *capture, const struct capture_options *options,
		  struct rtit_error *error);

/* Enable the sideband. This, capture__describe() and capture__start() need no lock. */
int capture__track(struct capture *capture);

/* Synthesize records for the threads and mappings that already exist. */
int capture__describe(struct capture *capture, const struct capture_sink *sink);
/* The same for one process that the target has started. */
int capture__describe_process(const struct capture *capture, const struct capture_sink *sink,
			      s32 pid);

/* A descriptor of the cgroup that @capture_options.cgroup names, or a negative errno. */
int capture__open_cgroup(const char *name, struct rtit_error *error);

void capture__start(struct capture *capture);

/* Once a second thread uses the capture, hold this lock for all the functions below. */
static inline void capture__lock(struct capture *capture)
{
	pthread_mutex_lock(&capture->lock);
}

static inline void capture__unlock(struct capture *capture)
{
	pthread_mutex_unlock(&capture->lock);
}

/*
 * Wait until a ring needs reading, the target ends, or @wake_fd is readable. Returns false on
 * timeout. The caller must always hold the lock, which is dropped during the wait.
 */
bool capture__wait(struct capture *capture, int timeout_ms, int wake_fd);

/* Publish all that was traced so far, and return true, if the PMU can. */
bool capture__flush(struct capture *capture);

/* Pass the pending records to @sink, then the new trace. The trace needs no later records. */
int capture__read(struct capture *capture, const struct capture_sink *sink);

/* The records only. */
int capture__drain(struct capture *capture, const struct capture_sink *sink);

/* For a process: when the oldest unpublished trace began, according to the records so far. */
u64 capture__busy_since(const struct capture *capture);

/* For @options.snapshot: pass on what the buffers hold now. Tracing pauses meanwhile. */
int capture__snapshot(struct capture *capture, const struct capture_sink *sink);

/* Turn tracing off and on. After @drops_switches, first pass on the records that were kept. */
void capture__pause(struct capture *capture);
int capture__pass_switches(struct capture *capture, const struct capture_sink *sink);
void capture__resume(struct capture *capture);

/* Emit a record saying that the end of the trace was lost. */
int capture__lose_end(struct capture *capture, const struct capture_sink *sink);

/* Stop tracing, and pass on the rest. */
int capture__finish(struct capture *capture, const struct capture_sink *sink);

/* The number of existing descendants of the target that are untraced because not requested. */
static inline size_t capture__count_left_out(const struct capture *capture)
{
	return capture->options.descendants ? 0 : capture->left_out.len;
}

/* How much of each ring a trigger's snapshot keeps. */
static inline u64 capture__history_size(const struct capture *capture)
{
	return capture->options.aux_size ? capture->aux_size :
					   MIN(capture->aux_size, CAPTURE_BASE_AUX_SIZE);
}

/* Advice for avoiding lost trace, given the current options. */
const char *capture__remedy(const struct capture *capture);

/* Close the events and unmap the rings. */
void capture__detach(struct capture *capture);

void capture__close(struct capture *capture);

#endif

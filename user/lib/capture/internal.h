/* SPDX-License-Identifier: GPL-2.0 */
/* Declarations shared by the files of capture/. */
#ifndef RTIT_CAPTURE_INTERNAL_H
#define RTIT_CAPTURE_INTERNAL_H

#include <dirent.h>
#include "capture/capture.h"

/* Every event has these, so every record ends with a struct sample_id. */
#define CAPTURE_SAMPLE_TYPE                                                      \
	(PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | \
	 PERF_SAMPLE_IDENTIFIER)

struct sample_id {
	s32 pid;
	s32 tid;
	u64 time;
	s32 cpu;
	u32 reserved;
	u64 id;
};

/* What read(2) gives for the trace event. */
#define CAPTURE_READ_FORMAT (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

struct event_times {
	u64 count;
	u64 enabled;
	u64 running;
};

/* Open and map the events on the whole target. Sets *@no_room if smaller rings might do. */
int capture__attach(struct capture *capture, bool *no_room, struct rtit_error *error);

/* Set the default size of buffers for that many rings. */
void capture__size_rings(struct capture *capture, size_t nr_rings);

/* Add the processes that have been forked since the events were opened to @capture->pids. */
int capture__find_newborns(struct capture *capture);

/* Warn that the result may be wrong or incomplete. */
#define capture__doubt(capture, ...) \
	(error__format(&(capture)->warning, __VA_ARGS__), (capture)->doubtful = true)

/* Synthesize a record and pass it to @sink. @name may be NULL. */
int capture__make_record(const struct capture_sink *sink, u32 type, u16 misc, const void *body,
			 size_t size, const char *name, const struct sample_id *id);

/* The next process or thread in a directory of /proc, or 0. */
s32 proc__next_id(DIR *dir);
DIR *proc__open_threads(s32 pid);

/* The field of /proc/@pid/status that starts with @label, such as "\nTgid:"; or 0. */
s32 proc__status_field(s32 pid, const char *label);

/* Why perf_event_open(2) or mmap(2) failed, and what to do about it. */
int capture__explain_open(const struct capture *capture, const struct event *event, s32 tid,
			  int errnum, struct rtit_error *error);
int capture__explain_map(const struct capture *capture, int errnum, struct rtit_error *error);

#endif

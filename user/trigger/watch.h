/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A capture that waits for triggers, and saves its last trace when one fires:
 *
 *	while ((state = watch__wait(watch, -1, error)) >= 0 && state != WATCH_ENDED)
 *		if (state == WATCH_FIRED) {
 *			watch__save(watch, path, error);
 *			watch__resume(watch, error);
 *		}
 *
 * One thread at a time may use it, except for watch__fire() and watch__stop().
 */
#ifndef RTIT_TRIGGER_WATCH_H
#define RTIT_TRIGGER_WATCH_H

#include "capture/options.h"
#include "trigger/trigger.h"

struct capture;
struct live_source;
struct pins;
struct recording_id;
struct watch;

/* Nothing that it points to is used after the watch has been opened. */
struct watch_options {
	void (*warn)(const char *text); /* or NULL */
	const struct trigger *triggers; /* with none, no BPF is loaded and no privilege needed */
	size_t nr_triggers;
	const char *program; /* what the target is about to exec, if it is held before that */
	bool mapped_only; /* a trigger's FILE must be one that the target has mapped */
	u64 count; /* how many snapshots the triggers may take; 0 for no limit */
	u64 min_interval; /* nanoseconds from one snapshot until they may take the next */
	bool unwind; /* add real stacks to the snapshots */
	bool keep_files; /* for watch__files() */
};

enum watch_state {
	WATCH_WAITING,
	WATCH_FIRED, /* tracing is stopped until watch__resume() */
	WATCH_ENDED, /* the target has exited, or watch__stop() was called */
};

/* Open a watch with its own overwrite-mode capture, never decoded. Tracing is then on, or armed. */
int watch__open(struct watch **watch, const struct capture_options *capture,
		const struct watch_options *options, struct rtit_error *error);

/*
 * Attach a watch to a live source that was opened as freezable, before decoding starts. Use the
 * watch from the decoding thread, and close it before the source. The watch never ends by itself,
 * and each snapshot leaves a gap in the source.
 */
int watch__attach(struct watch **watch, struct live_source *live,
		  const struct watch_options *options, struct rtit_error *error);
void watch__close(struct watch *watch);

const struct capture *watch__capture(const struct watch *watch);

/* Readable when watch__check() has work to do. */
int watch__fd(const struct watch *watch);

/* These return an enum watch_state, or a negative errno. The first does not block. */
int watch__check(struct watch *watch, struct rtit_error *error);
int watch__wait(struct watch *watch, int timeout_ms, struct rtit_error *error);

/* Safe in a signal handler and from any thread. A requested snapshot is reported before the end. */
void watch__fire(struct watch *watch);
void watch__stop(struct watch *watch);

/* After WATCH_FIRED. The file has mode 0600, and appears whole or not at all. */
int watch__save(struct watch *watch, const char *path, struct rtit_error *error);
const struct trigger_mark *watch__mark(const struct watch *watch);
int watch__resume(struct watch *watch, struct rtit_error *error);

/* What the build-ID cache needs for the last snapshot. Returns NULL without @keep_files. */
struct pins *watch__files(struct watch *watch, struct recording_id *recording);

/* Whether the triggers have taken all the snapshots that they may. */
bool watch__is_exhausted(const struct watch *watch);

/* How often a trigger was ignored, because of @min_interval or while a snapshot was being saved. */
u64 watch__missed(const struct watch *watch);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* The three kinds of source. @symfs is as in struct machine_options. */
#ifndef RTIT_SOURCE_OPEN_H
#define RTIT_SOURCE_OPEN_H

#include "capture/options.h"
#include "source/source.h"
#include "source/status.h"

struct capture_sink;

/* Tracing is on when this returns, or with @options->on_exec, armed. It ends with its target. */
int source__open_live(struct source **source, const struct capture_options *options,
		      const char *symfs, struct rtit_error *error);

/* For a live source: the nanoseconds, at least, for which its buffers have stood full. */
u64 source__lost_time(struct source *source);

/* For a live source that is to be read no more: give up the processor, and keep the machine. */
void source__retire(struct source *source);

/*
 * For triggers on a live source. The other two need the capture's lock. @tap, or NULL for none,
 * sees each record from now on, on any thread; set it before decoding begins. source__drain()
 * reads the waiting records.
 */
struct capture *source__capture(struct source *source);
void source__tap(struct source *source, const struct capture_sink *tap);
int source__drain(struct source *source);

/* A perf.data in file, pipe or directory form; "-" is standard input. */
int source__open_file(struct source **source, const char *path, const char *symfs,
		      struct rtit_error *error);

/* Bare packets. Give it its code with machine__add_raw() and machine__add_elf(). */
int source__open_raw(struct source **source, const char *path, const struct cpu_model *cpu,
		     const char *symfs, struct rtit_error *error);

/* What the user should know of a source that has ended, such as a killed recorder; or NULL. */
const char *source__warning(const struct source *source);

const struct source_status *source__status(const struct source *source);

/* Whether part of the trace went unread: it was cut short or damaged, or stopped early. */
bool source__incomplete(const struct source *source);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* Shared by all kinds of source. Each kind's struct starts with a struct source. */
#ifndef RTIT_SOURCE_INTERNAL_H
#define RTIT_SOURCE_INTERNAL_H

#include <stdatomic.h>

#include "source/open.h"

#define MAX_SPAN_SIZE	  BIT(20)
#define STORED_ROUND_SIZE BIT(26) /* how much of a stored trace one round holds */

struct ordered_events;
struct meta;

struct source_ops {
	size_t size; /* of the kind's struct */
	int (*next)(struct source *source, int timeout_ms, struct round *round,
		    struct rtit_error *error);
	void (*release)(struct source *source, const struct span *span);
	void (*close)(struct source *source);
	/* These may be NULL. */
	int (*check)(const struct source *source, struct rtit_error *error);
	void (*flush)(struct source *source);
	void (*stop)(struct source *source);
	bool (*has_long_ended)(const struct source *source);
};

struct source {
	const struct source_ops *ops;
	struct trace_config config;
	struct machine *machine;
	const struct trigger_mark *mark;
	const struct stack_notes *stacks;
	int wake_fd; /* readable after source__stop() */
	atomic_bool stopped;
	atomic_bool abandoned;
	bool stored; /* all data is already available, so a stop ends it at once */
	bool incomplete;
	struct rtit_error warning;
	struct source_status status;
};

/* NULL, with @error filled in, on failure. */
void *source__new(const struct source_ops *ops, const struct machine_options *options,
		  struct rtit_error *error);

/* End a constructor: set *@result, or on failure close @source. Returns @err. */
int source__opened(struct source **result, struct source *source, int err);

/* Set the configuration, and pass the clocks and filters to the machine. Returns 0 or -ENOMEM. */
int source__adopt_meta(struct source *source, const struct meta *meta);

/* Bring @source->status up to date with the sideband that @events has applied. */
void source__adopt_stats(struct source *source, const struct ordered_events *events);

/* Record that the source was stopped before its end. */
void source__cut_short(struct source *source);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* What the kinds of source share. Each has a struct source first in its own. */
#ifndef RTIT_SOURCE_INTERNAL_H
#define RTIT_SOURCE_INTERNAL_H

#include <stdatomic.h>

#include "source/open.h"

#define MAX_SPAN_SIZE	  BIT(20)
#define STORED_ROUND_SIZE BIT(26) /* how much of a stored trace one round holds */

struct feed;
struct meta;

struct source_ops {
	size_t size; /* of the kind's struct */
	int (*next)(struct source *source, int timeout_ms, struct round *round,
		    struct rtit_error *error);
	void (*release)(struct source *source, const struct span *span);
	void (*close)(struct source *source);
	/* These may be NULL. */
	void (*flush)(struct source *source);
	void (*stop)(struct source *source);
	bool (*has_long_ended)(const struct source *source);
};

struct source {
	const struct source_ops *ops;
	struct trace_config config;
	struct machine *machine;
	const struct trigger_mark *mark;
	int wake_fd; /* readable once it has been told to stop */
	atomic_bool stopped;
	atomic_bool abandoned;
	bool stored; /* all of it is at hand, so its end is not waited for once it is stopped */
	bool incomplete;
	struct rtit_error warning;
	struct source_status status;
};

/* NULL, with @error filled in, on failure. */
void *source__new(const struct source_ops *ops, const struct machine_options *options,
		  struct rtit_error *error);

/* End a constructor: set *@result, or on failure close @source. Returns @err. */
int source__opened(struct source **result, struct source *source, int err);

/* Set the configuration, and tell the machine of clocks and filters. Returns 0 or -ENOMEM. */
int source__adopt_meta(struct source *source, const struct meta *meta);

/* Bring @source->status up to date with the sideband that @feed has applied. */
void source__adopt_stats(struct source *source, const struct feed *feed);

/* It was told to stop before its end. */
void source__cut_short(struct source *source);

#endif

// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>
#include "source/ordered_events.h"
#include "source/internal.h"
#include "util/parse.h"

void *source__new(const struct source_ops *ops, const struct machine_options *options,
		  struct rtit_error *error)
{
	struct source *source = calloc(1, ops->size);
	struct machine *machine = machine__new(options);
	int wake_fd = source && machine ? eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK) : -1;

	if (wake_fd < 0) {
		error__format(error, "cannot open a source: %m");
		if (machine)
			machine__free(machine);
		free(source);
		return NULL;
	}
	source->ops = ops;
	source->machine = machine;
	source->wake_fd = wake_fd;
	return source;
}

int source__opened(struct source **result, struct source *source, int err)
{
	if (err)
		source__close(source);
	else
		*result = source;
	return err;
}

/* "0xSTART/0xSIZE@PATH", or without the path in the kernel. */
static int add_filter(struct machine *machine, char *range)
{
	u64 start, size;

	if (!parse__number(strsep(&range, "/"), &start) || !range ||
	    !parse__number(strsep(&range, "@"), &size))
		return 0;
	return machine__add_filter(machine, range, start, size);
}

int source__adopt_meta(struct source *source, const struct meta *meta)
{
	char *filters = strdup(meta->filter ?: ""), *rest = filters;
	int err = filters ? 0 : -ENOMEM;

	meta__trace_config(meta, &source->config);
	source->mark = meta->has_mark ? &meta->mark : NULL;
	machine__set_clock(source->machine, &meta->time, meta->monotonic_offset);
	while (!err && rest)
		if (!strcmp(strsep(&rest, " ,"), "filter") && rest)
			err = add_filter(source->machine, strsep(&rest, " ,"));
	free(filters);
	return err;
}

void source__adopt_stats(struct source *source, const struct ordered_events *events)
{
	source->status.held_time = events->task_stats.held_time;
	source->status.omissions = events->meta->omissions;
	omissions__merge(&source->status.omissions, &events->task_stats.omissions);
}

const struct source_status *source__status(const struct source *source)
{
	return &source->status;
}

void source__cut_short(struct source *source)
{
	source->incomplete = true;
	error__format(&source->warning, "interrupted before the end of the trace");
}

const struct trace_config *source__config(const struct source *source)
{
	return &source->config;
}

struct machine *source__machine(struct source *source)
{
	return source->machine;
}

const struct stack_notes *source__stacks(const struct source *source)
{
	return source->stacks;
}

const struct trigger_mark *source__mark(const struct source *source)
{
	return source->mark;
}

int source__next(struct source *source, int timeout_ms, struct round *round,
		 struct rtit_error *error)
{
	*round = (struct round){ .time_watermark = TIME_NEVER };
	return source->ops->next(source, timeout_ms, round, error);
}

void source__release(struct source *source, const struct span *span)
{
	if (span->size)
		source->ops->release(source, span);
}

int source__check(const struct source *source, struct rtit_error *error)
{
	return source->ops->check ? source->ops->check(source, error) : 0;
}

void source__flush(struct source *source)
{
	if (source->ops->flush)
		source->ops->flush(source);
}

void source__stop(struct source *source)
{
	source->stopped = true;
	eventfd_write(source->wake_fd, 1);
	if (source->ops->stop)
		source->ops->stop(source);
}

void source__abandon(struct source *source)
{
	source->abandoned = true;
	source__stop(source);
}

bool source__has_long_ended(const struct source *source)
{
	return source->ops->has_long_ended && source->ops->has_long_ended(source);
}

bool source__give_up(struct source *source)
{
	if (!source->abandoned && !(source->stopped && source->stored))
		return false;
	source__cut_short(source);
	return true;
}

const char *source__warning(const struct source *source)
{
	return source->warning.message[0] ? source->warning.message : NULL;
}

bool source__incomplete(const struct source *source)
{
	return source->incomplete;
}

void source__close(struct source *source)
{
	if (!source)
		return;
	source->ops->close(source);
	machine__free(source->machine);
	close(source->wake_fd);
	free(source);
}

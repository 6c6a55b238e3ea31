/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of the public interface share. */
#ifndef RTIT_API_H
#define RTIT_API_H

#include <stdatomic.h>
#include "callstack/stack.h"
#include "session/session.h"
#include "util/string_pool.h"

/* What the event that a callback is looking at came from. Each may be NULL. */
struct event_origin {
	const struct flow_context *context;
	const struct step *step;
	const struct stack *stack;
};

enum read_state {
	READ_NO_TRACE, /* a source in memory, at first */
	READ_READY,
	READ_STARTED,
};

struct rtit_source {
	struct session session;
	struct rtit_options options;
	enum read_state state;
	bool in_memory;
	bool decoding; /* a callback must not change the trace or the code */
	bool code_changed; /* since the last reading began */
	bool has_totals;
	atomic_bool stopped;
	struct totals totals; /* of the last reading */
	struct event_origin origin;
	/* What a capture's options point to. */
	struct string_pool strings;
	VEC(s32) pids;
};

/* Fails if the argument @pointer, which must have the name that rtit.h gives it, is NULL. */
#define need(pointer, error) ((pointer) ? 0 : error__set(error, EINVAL, #pointer " is NULL"))

static inline int check_flags(u64 flags, u64 known, struct rtit_error *error)
{
	return flags & ~known ? error__set(error, EINVAL, "this librtit has no flag %#llx",
					   (unsigned long long)(flags & ~known)) :
				0;
}

/*
 * These three are for the caller's structs that begin with their size, such as struct @name. A
 * newer caller's is longer, and is understood if what it adds is zero.
 */
int check_size(const void *theirs, const char *name, struct rtit_error *error);
int take_struct(void *ours, size_t size, const void *theirs, const char *name,
		struct rtit_error *error);
void give_struct(void *theirs, const void *ours, size_t size);

/* Begin a constructor with the first, and end it with the second, which returns @err. */
int new_source(struct rtit_source **source, const struct rtit_options *options,
	       struct rtit_error *error);
int opened(struct rtit_source **source, int err);

int start_reading(struct rtit_source *source, const struct rtit_totals *totals,
		  struct rtit_error *error);
/* @out may be NULL. */
void give_totals(struct rtit_totals *out, const struct totals *totals);

/* Why part of @source was not read. */
const char *explain_partial(const struct rtit_source *source);

#define NAME_PARTIAL "partial"
#define NAME_SKIPPED "skipped"
#define EXPLAIN_SKIPPED \
	"trace could not be used, because it came before the first PSB, or between an error and the next IP"

#endif

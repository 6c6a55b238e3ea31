/* SPDX-License-Identifier: GPL-2.0 */
/* The part of a trace that a profile counts. An instruction must meet every condition. */
#ifndef RTIT_ANALYSIS_NARROWING_H
#define RTIT_ANALYSIS_NARROWING_H

#include "analysis/function_filter.h"
#include "profile/profile.h"
#include "util/id_list.h"
#include "util/map.h"
#include "util/time_range.h"

/* A list that is empty admits everything. */
struct narrowing {
	struct time_ranges times;
	struct id_list tids;
	struct function_names under; /* one of these is on the stack */
	struct function_names functions; /* the instruction is in one of these */
	VEC(const char *) objects; /* as for object_path__matches() */
	char *text; /* all of that as the user gave it, or NULL */
};

/* Whether it depends on more than an instruction's address. */
static inline bool narrowing__needs_order(const struct narrowing *narrowing)
{
	return narrowing->times.len || narrowing->tids.ids.len || narrowing->under.len;
}

static inline bool narrowing__is_empty(const struct narrowing *narrowing)
{
	return !narrowing__needs_order(narrowing) && !narrowing->functions.len &&
	       !narrowing->objects.len;
}

void narrowing__free(struct narrowing *narrowing);

#define IFUNC_ADVICE \
	"is an IFUNC, which only picks the code that runs; name that code as the profile lists it"

/*
 * Whether @name is @path, its file name, that without ".so" and what follows, or a link to it from
 * here or from its own directory.
 */
bool object_path__matches(const char *path, const char *name);

/* @cache keeps each answer by the address of @path, since following links takes system calls. */
bool narrowing__has_object(const struct narrowing *narrowing, const char *path, struct map *cache);

/*
 * The last step for a profile that counts only the chosen part. @under has seen its functions.
 * Returns 0 or -ENOMEM.
 */
int narrowing__finish(const struct narrowing *narrowing, const struct function_filter *under,
		      struct profile *profile);

/*
 * Narrow a profile that has been made already. That needs the call tree, except for objects, and
 * cannot be done by time or for lines. @what names the profile in an error.
 */
int narrowing__apply(const struct narrowing *narrowing, struct profile *profile, const char *what,
		     struct rtit_error *error);

#endif

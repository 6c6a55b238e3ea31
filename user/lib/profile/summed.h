/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A profile's functions as JSON and the public API list them: all the code of an object that has no
 * symbol is one row, "[unknown]", and its unnamed functions are the parts of that row.
 */
#ifndef RTIT_PROFILE_SUMMED_H
#define RTIT_PROFILE_SUMMED_H

#include "profile/profile.h"

struct summed_row {
	struct function function; /* its strings are the profile's */
	u32 first; /* in summed_functions.parts; a function with a name is its own only part */
	u32 count;
};

struct summed_place {
	u32 row;
	u32 part; /* among those of the row */
};

struct summed_functions {
	VEC(struct summed_row) rows; /* by function__compare() */
	u32 *parts; /* indices in profile.functions */
	struct summed_place *places; /* of each of profile.functions */
};

/* Returns 0 or -ENOMEM. Free @summed in either case, and before @profile. */
int profile__sum_unnamed(const struct profile *profile, struct summed_functions *summed);
void summed_functions__free(struct summed_functions *summed);

/* As profile__shares(), but for each row. A call within another of its row is part of that one. */
struct share *summed_functions__shares(const struct summed_functions *summed,
				       const struct profile *profile, u32 first, u32 end);

#endif

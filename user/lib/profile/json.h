/* SPDX-License-Identifier: GPL-2.0 */
/* A profile as JSON. Documentation/profiling.rst describes the fields. */
#ifndef RTIT_PROFILE_JSON_H
#define RTIT_PROFILE_JSON_H

#include <jansson.h>
#include <stdio.h>
#include "profile/profile.h"
#include "util/error.h"

/* These return 0 or -ENOMEM. An error in writing is left in @out. */
int profile__write_json(FILE *out, const struct profile *profile);
int profile__write_json_totals(FILE *out, const struct profile *profile);

/*
 * Read what profile__write_json() wrote. The JSON has the call tree only if the profile has
 * PROFILE_TREE or PROFILE_THREADS. The parts of an "[unknown]" row become functions again. After a
 * failure there is nothing to free.
 */
int profile__read_json(struct profile *profile, const json_t *json, struct rtit_error *error);

/* The members of "contents". Entry N is the name of flag 1 << N. */
extern const char *const profile_flag_names[NR_PROFILE_FLAGS];

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* A JSON profile in a file that a user names, which may hold anything. */
#ifndef RTIT_PROFILE_JSON_FILE_H
#define RTIT_PROFILE_JSON_FILE_H

#include "profile/profile.h"
#include "util/error.h"

#define PROFILE_JSON_MAX_BYTES BIT(28)

/* Whether @path is to be read as JSON: it begins like that, or it is a pipe, or "-". */
bool profile__is_json_file(const char *path);

/* It must list all that ran. After a failure there is nothing to free. */
int profile__load_json(struct profile *profile, const char *path, struct rtit_error *error);

#endif

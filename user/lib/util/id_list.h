/* SPDX-License-Identifier: GPL-2.0 */
/* Processes, threads or CPUs that a user has chosen. */
#ifndef RTIT_UTIL_ID_LIST_H
#define RTIT_UTIL_ID_LIST_H

#include "util/error.h"
#include "util/vec.h"

/* An empty one admits every ID. */
struct id_list {
	VEC(s32) ids;
};

/* Add those of a list such as "1,5-7". */
int id_list__parse(struct id_list *list, const char *text, struct rtit_error *error);
bool id_list__admits(const struct id_list *list, s32 id);

#endif

// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <string.h>
#include "util/id_list.h"
#include "util/parse.h"

#define MAX_ID_RANGE 8192

static bool take_id(const char **text, long *id)
{
	char *end;

	*text += strspn(*text, WHITE_SPACE);
	if (!isdigit((unsigned char)**text))
		return false;
	*id = strtol(*text, &end, 10);
	*text = end + strspn(end, WHITE_SPACE);
	return *id <= INT32_MAX;
}

static int compare_ids(const void *a, const void *b)
{
	return (*(const s32 *)a > *(const s32 *)b) - (*(const s32 *)a < *(const s32 *)b);
}

int id_list__parse(struct id_list *list, const char *text, struct rtit_error *error)
{
	const char *at = text;

	do {
		long first = 0, last;
		bool good = take_id(&at, &first);

		last = first;
		if (good && *at == '-') {
			at++;
			good = take_id(&at, &last) && last >= first && last - first < MAX_ID_RANGE;
		}
		if (!good)
			return error__set(error, EINVAL, "'%s' is not a list such as 1,5-7", text);
		while (first <= last) {
			s32 *id = vec_push(&list->ids);

			if (!id)
				return error__no_memory(error);
			*id = first++;
		}
		at += strspn(at, "," WHITE_SPACE);
	} while (*at);
	qsort(list->ids.items, list->ids.len, sizeof(s32), compare_ids);
	return 0;
}

bool id_list__admits(const struct id_list *list, s32 id)
{
	return !list->ids.len ||
	       bsearch(&id, list->ids.items, list->ids.len, sizeof(id), compare_ids);
}

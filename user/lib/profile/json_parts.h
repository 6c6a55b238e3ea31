/* SPDX-License-Identifier: GPL-2.0 */
/* Parts of a profile's JSON, for the results that are built on one. NULL stands for ENOMEM. */
#ifndef RTIT_PROFILE_JSON_PARTS_H
#define RTIT_PROFILE_JSON_PARTS_H

#include "profile/summed.h"
#include "util/escape.h"

/* Append @item, or free @array and return NULL if either could not be made. */
static inline json_t *append(json_t *array, json_t *item)
{
	if (!json_array_append_new(array, item))
		return array;
	json_decref(array);
	return NULL;
}

/* Add the members of @more to @object, or free that and return NULL. */
static inline json_t *extend(json_t *object, json_t *more)
{
	if (!json_object_update_new(object, more))
		return object;
	json_decref(object);
	return NULL;
}

static inline json_t *string_or_null(const char *text)
{
	return text ? escape__json(text) : json_null();
}

/* All but the lists. */
json_t *head_json(const struct profile *profile);
json_t *costs_json(struct cost self, struct cost total);
json_t *function_json(const struct profile *profile, const struct function *function,
		      bool has_address);
/* An item of "functions". */
json_t *row_json(const struct profile *profile, const struct summed_functions *summed,
		 size_t index);
/* json_groups.c: an object with a list for each of PROFILE_GROUPS that @profile has. */
json_t *groups_json(const struct profile *profile);

/* Print @json and release it. Returns 0, or -ENOMEM for NULL. */
int json__print(FILE *out, json_t *json);
/* The same, but without the closing brace, so that more members can follow. */
int json__print_start(FILE *out, json_t *json);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* What is asked of a profile, by the options of rtit profile or by an HTTP query. */
#ifndef RTIT_OPTIONS_PROFILE_REQUEST_H
#define RTIT_OPTIONS_PROFILE_REQUEST_H

#include <argp.h>
#include "export/format.h"
#include "util/error.h"

struct profile_request {
	const struct profile_format *format;
	unsigned int asked; /* of enum profile_flags */
	bool with_lines; /* if the format can have them; not for a query, which cannot */
};

struct profile_query {
	char text[96];
};

/* Their keys are letters, or from 0x100 to 0x1ff. */
extern const struct argp_option profile_request_options[];

/*
 * Add the flags of @keys, a value of --sort, to *@flags. Each must be one of @allowed. "function"
 * is PROFILE_FUNCTIONS, and "stack" PROFILE_TREE.
 */
int sort_keys__parse(char *keys, unsigned int allowed, unsigned int *flags,
		     struct rtit_error *error);
/* Set or clear PROFILE_BY_TIME, by a value of --weight. */
int weight__parse(char *weight, unsigned int *flags, struct rtit_error *error);

/* Take one of those options. Returns -ENOENT for any other key. */
int profile_request__parse(struct profile_request *request, int key, char *arg,
			   struct rtit_error *error);
/* Fails if the format would ignore something that is asked for. */
int profile_request__check(const struct profile_request *request, struct rtit_error *error);
/* The flags that the profile must have. */
unsigned int profile_request__flags(const struct profile_request *request);

/* The value of "format", and the parameters after it. False if a query cannot express @request. */
bool profile_request__to_query(const struct profile_request *request, struct profile_query *query);
/* Set @request->asked. @is_set tells whether the query has a parameter with the value 1. */
void profile_request__from_query(struct profile_request *request,
				 bool (*is_set)(void *context, const char *name), void *context);

/* The row of @formats that has @name, in any letter case. */
int profile_format__find(const struct profile_format *formats, const char *name,
			 const struct profile_format **format, struct rtit_error *error);

#endif

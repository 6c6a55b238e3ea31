/* SPDX-License-Identifier: GPL-2.0 */
/* From the name that a user gives for a function to its addresses. */
#ifndef RTIT_IMAGE_LOOKUP_H
#define RTIT_IMAGE_LOOKUP_H

#include "image/symtab.h"
#include "util/error.h"

struct addresses {
	u64 *items;
	size_t len;
	size_t cap;
};

struct lookup {
	const char *where; /* for messages */
	const char *name;
	unsigned int nth; /* among the functions of that name, from 1 in order of address; or 0 */
	bool single; /* one address is wanted, not those of all copies, versions and instances */
};

/*
 * Add the addresses at which the function is entered to @found, in order. @symtab must not be
 * finished, so that it still has every alias. The error for a name that is unknown (-ENOENT) or
 * ambiguous (-EINVAL) lists the candidates.
 */
int lookup__run(const struct lookup *lookup, const struct symtab *symtab, struct addresses *found,
		struct rtit_error *error);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Sets of disjoint address ranges. A set is immutable: an edit makes a new set in logarithmic time
 * and space, sharing the unchanged nodes. So a fork, or keeping an old version, costs one
 * reference. NULL is the empty set.
 */
#ifndef RTIT_IMAGE_RANGES_H
#define RTIT_IMAGE_RANGES_H

#include "image/machine.h"

struct ranges;

/* Code that exists only in memory: a JIT's function, or a poke. */
struct blob {
	size_t refs;
	u64 offset; /* of the first byte, in the object */
	u8 bytes[];
};

/* @bytes may be NULL, for the caller to fill them in. */
struct blob *blob__new(u64 offset, const void *bytes, size_t size);
void blob__put(struct blob *blob);

struct range {
	u64 start;
	u64 end;
	u64 bias; /* an address plus this is the offset in @object */
	struct object *object;
	struct blob *blob; /* if NULL, @object has the bytes */
};

/* What @range holds at @ip. */
void range__code(const struct range *range, u64 ip, struct code *code);

struct ranges *ranges__get(struct ranges *set);
void ranges__put(struct ranges *set);

/* The first range that ends above @address, or NULL. */
const struct range *ranges__from(const struct ranges *set, u64 address);
/* The range that holds @address, or NULL. */
const struct range *ranges__find(const struct ranges *set, u64 address);

/* Replace the reference *@set by one to an edited set. On failure it stays as it was. */
int ranges__insert(struct ranges **set, const struct range *range);
int ranges__remove(struct ranges **set, u64 start, u64 end);

#endif

// SPDX-License-Identifier: GPL-2.0
/* A reference-counted treap whose shared nodes are copied on write. */
#include <string.h>
#include "image/kind.h"
#include "image/ranges.h"

struct ranges {
	struct ranges *child[2];
	struct range range;
	u32 refs;
	u32 priority;
};

struct blob *blob__new(u64 offset, const void *bytes, size_t size)
{
	struct blob *blob = malloc(sizeof(*blob) + size);

	if (!blob)
		return NULL;
	blob->refs = 1;
	blob->offset = offset;
	if (bytes)
		memcpy(blob->bytes, bytes, size);
	return blob;
}

void blob__put(struct blob *blob)
{
	if (blob && !--blob->refs)
		free(blob);
}

void range__code(const struct range *range, u64 ip, struct code *code)
{
	struct object *object = range->object;

	*code = (struct code){ .object = object, .address = ip + range->bias };
	if (!__atomic_load_n(&object->seen, __ATOMIC_RELAXED))
		__atomic_store_n(&object->seen, true, __ATOMIC_RELAXED);
	if (range->blob) {
		code->bytes = range->blob->bytes + (code->address - range->blob->offset);
		code->size = SIZE_MAX;
	} else if (object->ops->code) {
		object->ops->code(object, code);
	}
	code->size = MIN(code->size, range->end - ip);
}

struct ranges *ranges__get(struct ranges *set)
{
	if (set)
		set->refs++;
	return set;
}

void ranges__put(struct ranges *set)
{
	if (!set || --set->refs)
		return;
	ranges__put(set->child[0]);
	ranges__put(set->child[1]);
	if (set->range.object)
		set->range.object->users--;
	blob__put(set->range.blob);
	free(set);
}

const struct range *ranges__from(const struct ranges *set, u64 address)
{
	const struct range *found = NULL;

	while (set) {
		if (set->range.end > address)
			found = &set->range;
		set = set->child[set->range.end <= address];
	}
	return found;
}

const struct range *ranges__find(const struct ranges *set, u64 address)
{
	const struct range *range = ranges__from(set, address);

	return range && range->start <= address ? range : NULL;
}

/*
 * The functions below take over the references that they are passed. On ENOMEM they set *@failed
 * and carry on with nodes missing, so that there is one place to clean up.
 */
static struct ranges *leaf(const struct range *range, bool *failed)
{
	struct ranges *node = malloc(sizeof(*node));
	u64 seed;

	if (!node) {
		*failed = true;
		return NULL;
	}
	/* Seed with the node's address, so that a crafted trace cannot unbalance the tree. */
	seed = (uintptr_t)node + hash_u64(range->start);
	*node = (struct ranges){ .range = *range, .refs = 1 };
	node->priority = hash_u64(seed ^ (u64)hash_u64(seed) << 17);
	if (range->object)
		range->object->users++;
	if (range->blob)
		range->blob->refs++;
	return node;
}

static struct ranges *unshare_node(struct ranges *node, bool *failed)
{
	struct ranges *copy;

	if (!node || node->refs == 1)
		return node;
	copy = leaf(&node->range, failed);
	if (copy) {
		copy->priority = node->priority;
		copy->child[0] = ranges__get(node->child[0]);
		copy->child[1] = ranges__get(node->child[1]);
	}
	node->refs--;
	return copy;
}

/* Leave in *@set the ranges that start below @key, and return the others. */
static struct ranges *split(struct ranges **set, u64 key, bool *failed)
{
	struct ranges *node = *set, *above = NULL, **high = &above, **low = set;

	while ((node = unshare_node(node, failed))) {
		if (node->range.start < key) {
			*low = node;
			low = &node->child[1];
			node = *low;
		} else {
			*high = node;
			high = &node->child[0];
			node = *high;
		}
	}
	*low = NULL;
	*high = NULL;
	return above;
}

/* All of @low lies below all of @high. */
static struct ranges *join(struct ranges *low, struct ranges *high, bool *failed)
{
	struct ranges *root, **link = &root;

	while (low && high) {
		bool low_on_top = low->priority > high->priority;
		struct ranges **top = low_on_top ? &low : &high;

		*top = unshare_node(*top, failed);
		if (!*top)
			break;
		*link = *top;
		link = &(*top)->child[low_on_top];
		*top = *link;
	}
	*link = low ? low : high;
	return root;
}

static struct ranges *append(struct ranges *set, struct range range, u64 start, u64 end,
			     bool *failed)
{
	range.start = start;
	range.end = end;
	return start < end ? join(set, leaf(&range, failed), failed) : set;
}

static int replace(struct ranges **set, u64 start, u64 end, const struct range *with)
{
	const struct range *first = ranges__find(*set, start), *last = ranges__find(*set, end - 1);
	struct ranges *edited, *covered, *above;
	bool failed = false;

	if (start >= end)
		return 0;
	edited = ranges__get(*set);
	covered = split(&edited, first ? first->start : start, &failed);
	above = split(&covered, end, &failed);
	ranges__put(covered);
	if (first)
		edited = append(edited, *first, first->start, start, &failed);
	if (with)
		edited = append(edited, *with, start, end, &failed);
	if (last)
		edited = append(edited, *last, end, last->end, &failed);
	edited = join(edited, above, &failed);
	if (failed) {
		ranges__put(edited);
		return -ENOMEM;
	}
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it does not follow the counts */
	ranges__put(*set);
	*set = edited;
	return 0;
}

int ranges__insert(struct ranges **set, const struct range *range)
{
	return replace(set, range->start, range->end, range);
}

int ranges__remove(struct ranges **set, u64 start, u64 end)
{
	return replace(set, start, end, NULL);
}

/* SPDX-License-Identifier: GPL-2.0 */
/* A hash table from integers to pointers other than NULL. A zeroed one is empty. */
#ifndef RTIT_UTIL_MAP_H
#define RTIT_UTIL_MAP_H

#include "util/types.h"

struct map_slot {
	u64 key;
	void *value; /* NULL in a free slot */
};

struct map {
	struct map_slot *slots;
	size_t len;
	size_t cap;
};

/* Fibonacci hashing: every bit of @key affects the result. */
static inline u32 hash_u64(u64 key)
{
	return key * UINT64_C(0x9e3779b97f4a7c15) >> 32;
}

/*
 * Hashes code addresses about @apart bytes apart. Nearby addresses get nearby hashes, for locality.
 */
static inline u32 hash_code(u32 space, u64 ip, unsigned int apart)
{
	return hash_u64(ip >> 8 ^ (u64)space << 32) + ip / apart;
}

/* Mixes @value into a key for a map. Where two items get the same key, the later takes key + 1. */
static inline u64 mix_key(u64 key, u64 value)
{
	key = (key ^ value) * UINT64_C(0xff51afd7ed558ccd);
	return key ^ key >> 32;
}

/* The same for a string, which may be NULL. */
static inline u64 mix_string(u64 key, const char *text)
{
	for (; text && *text; text++)
		key = mix_key(key, (u8)*text);
	return mix_key(key, 1);
}

void *map__get(const struct map *map, u64 key);
int map__put(struct map *map, u64 key, void *value);
/* Return the value that was removed, if any. */
void *map__remove(struct map *map, u64 key);
/* The next value, in no order, or NULL. Start with *@cursor 0; do not change @map meanwhile. */
void *map__next(const struct map *map, size_t *cursor);
/* Empty @map, calling @release, unless NULL, on each value. */
void map__free(struct map *map, void (*release)(void *value));

#endif

// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include "util/map.h"

/* The slot that holds @key, or the free one where it belongs. At most half are in use. */
static struct map_slot *find(const struct map *map, u64 key)
{
	size_t i = hash_u64(key) & (map->cap - 1);

	while (map->slots[i].value && map->slots[i].key != key)
		i = (i + 1) & (map->cap - 1);
	return &map->slots[i];
}

static int grow(struct map *map)
{
	struct map bigger = { .len = map->len, .cap = MAX(2 * map->cap, 16) };

	bigger.slots = calloc(bigger.cap, sizeof(*bigger.slots));
	if (!bigger.slots)
		return -ENOMEM;
	for (size_t i = 0; i < map->cap; i++)
		if (map->slots[i].value)
			*find(&bigger, map->slots[i].key) = map->slots[i];
	free(map->slots);
	*map = bigger;
	return 0;
}

void *map__get(const struct map *map, u64 key)
{
	return map->cap ? find(map, key)->value : NULL;
}

int map__put(struct map *map, u64 key, void *value)
{
	struct map_slot *slot;

	if (2 * map->len >= map->cap && grow(map))
		return -ENOMEM;
	slot = find(map, key);
	map->len += !slot->value;
	*slot = (struct map_slot){ key, value };
	return 0;
}

void *map__remove(struct map *map, u64 key)
{
	void *value = map__get(map, key);
	size_t i;

	if (!value)
		return NULL;
	i = find(map, key) - map->slots;
	map->slots[i].value = NULL;
	map->len--;
	/* Reinsert the following entries, which may have probed past the freed slot. */
	for (i = (i + 1) & (map->cap - 1); map->slots[i].value; i = (i + 1) & (map->cap - 1)) {
		struct map_slot moved = map->slots[i];

		map->slots[i].value = NULL;
		*find(map, moved.key) = moved;
	}
	return value;
}

void *map__next(const struct map *map, size_t *cursor)
{
	while (*cursor < map->cap) {
		void *value = map->slots[(*cursor)++].value;

		if (value)
			return value;
	}
	return NULL;
}

void map__free(struct map *map, void (*release)(void *value))
{
	for (size_t i = 0; release && i < map->cap; i++)
		if (map->slots[i].value)
			release(map->slots[i].value);
	free(map->slots);
	*map = (struct map){};
}

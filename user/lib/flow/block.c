// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include "flow/idioms.h"
#include "util/map.h"
#include "util/pages.h"

/* Above this many blocks (40 MB, for about 8 MB of code), the cache should be cleared. */
#define FULL_BLOCKS (1U << 19)
/* Address space for the blocks added before the clear. It is touched only when used. */
#define MAX_BLOCKS (1U << BLOCK_INDEX_BITS)
/* Under a limit on the address space, the blocks take only this part of it. */
#define SPACE_SHARE 8
#define NR_BUCKETS  (1U << 19)
/* Clearing is not worthwhile for fewer new blocks than this (a few small processes). */
#define STALE_BLOCKS (1U << 14)

struct block_cache {
	u32 *buckets; /* encoded like block.chain */
	struct block *blocks;
	u32 max_blocks;
	u32 nr_blocks;
	u32 nr_surveyed;
	bool symbols;
};

struct block_cache *block_cache__new(bool symbols)
{
	struct block_cache *cache = malloc(sizeof(*cache));
	struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };

	if (!cache)
		return NULL;
	getrlimit(RLIMIT_AS, &limit);
	*cache = (struct block_cache){
		.max_blocks = MIN(limit.rlim_cur / SPACE_SHARE / sizeof(struct block), MAX_BLOCKS),
		.symbols = symbols,
	};
	cache->buckets = pages__alloc(NR_BUCKETS * sizeof(u32));
	cache->blocks = pages__alloc(cache->max_blocks * sizeof(struct block));
	if (cache->buckets && cache->blocks)
		return cache;
	block_cache__free(cache);
	return NULL;
}

void block_cache__free(struct block_cache *cache)
{
	if (!cache)
		return;
	pages__free(cache->buckets, NR_BUCKETS * sizeof(u32));
	pages__free(cache->blocks, cache->max_blocks * sizeof(struct block));
	free(cache);
}

const struct block *block_cache__blocks(const struct block_cache *cache)
{
	return cache->blocks;
}

bool block_cache__is_full(const struct block_cache *cache)
{
	return __atomic_load_n(&cache->nr_blocks, __ATOMIC_RELAXED) >
	       MIN(FULL_BLOCKS, cache->max_blocks / 2);
}

bool block_cache__failed(const struct block_cache *cache)
{
	return __atomic_load_n(&cache->nr_blocks, __ATOMIC_RELAXED) >= cache->max_blocks;
}

bool block_cache__is_stale(struct block_cache *cache, const struct machine *machine)
{
	u32 count = MIN(cache->nr_blocks, cache->max_blocks), current = 0;
	struct map tags = {};
	struct view view;

	if (count - cache->nr_surveyed < MAX(STALE_BLOCKS, cache->nr_surveyed / 2))
		return false;
	cache->nr_surveyed = count;
	/* If map__put() fails, the worst outcome is an unnecessary clear. */
	for (size_t cursor = 0; machine__next_view(machine, &cursor, &view);)
		map__put(&tags, block_tag(&view, MODE_64) >> 2, cache);
	for (u32 i = 0; i < count; i++)
		current += !!map__get(&tags, cache->blocks[i].tag >> 2);
	map__free(&tags, NULL);
	return current < count / 2;
}

void block_cache__clear(struct block_cache *cache)
{
	memset(cache->buckets, 0, NR_BUCKETS * sizeof(u32));
	cache->nr_blocks = 0;
	cache->nr_surveyed = 0;
}

static bool disassemble(struct block *block, const struct view *view, bool symbols)
{
	u8 copy[BLOCK_SPAN + INSN_MAX_SIZE];
	u64 span = UINT64_MAX, limit;
	bool loads_sp = false;
	struct code code;
	struct insn insn;

	view__code(view, block->ip, &code);
	if (!code.bytes)
		return false;
	block->object = code.object;
	block->address = code.address;
	if (symbols) {
		block->symbol = object__symbol(code.object, code.address, &limit);
		span = MAX(limit - code.address, 1);
	}
	/*
	 * End the block where this code range ends, because another object may follow. The last
	 * instruction can still straddle the boundary.
	 */
	span = MIN(span, code.size);
	if (code.size < sizeof(copy)) {
		code.size = insn__fetch(view, block->ip, copy, sizeof(copy));
		code.bytes = copy;
		code.notes = NULL;
	}
	while (block->size < MIN(span, BLOCK_SPAN) && block->kind == INSN_OTHER &&
	       insn__decode_code(block__mode(block), block__end(block), &code, block->size,
				 &insn)) {
		/* Begin a block at the load, so that it also holds the branch that follows. */
		if (insn.sp_write == SP_LOADED && symbols && block->insns)
			break;
		if (insn.sp_write != SP_KEPT)
			loads_sp = insn.sp_write == SP_LOADED;
		block->starts |= BIT(block->size);
		block->last = block->size;
		block->size += insn.size;
		block->insns++;
		block->kind = insn.kind;
		block->target = insn.target;
	}
	block->ends_function = block->size >= span;
	if (symbols)
		idioms__classify(block, view, loads_sp);
	return block->insns;
}

/* Two threads may add the same block at once. Either copy can be used. */
static noinline const struct block *add(struct block_cache *cache, u32 *bucket,
					const struct view *view, u32 tag, u64 ip)
{
	struct block fresh = { .ip = ip, .tag = tag }, *block;
	u32 index;

	if (block_cache__failed(cache) || !disassemble(&fresh, view, cache->symbols))
		return NULL;
	index = __atomic_fetch_add(&cache->nr_blocks, 1, __ATOMIC_RELAXED);
	if (index >= cache->max_blocks)
		return NULL;
	block = &cache->blocks[index];
	*block = fresh;
	while (!__atomic_compare_exchange_n(bucket, &block->chain, index + 1, true,
					    __ATOMIC_RELEASE, __ATOMIC_RELAXED))
		;
	return block;
}

const struct block *block_cache__get(struct block_cache *cache, const struct view *view,
				     enum exec_mode mode, u64 ip)
{
	u32 tag = block_tag(view, mode);
	u32 *bucket = &cache->buckets[hash_code(tag, ip, 8) % NR_BUCKETS];
	const struct block *block;

	for (u32 link = __atomic_load_n(bucket, __ATOMIC_ACQUIRE); link; link = block->chain) {
		block = &cache->blocks[link - 1];
		if (block->ip == ip && block->tag == tag)
			return block;
	}
	return add(cache, bucket, view, tag, ip);
}

const struct block *block__link(struct block_cache *cache, const struct view *view,
				const struct block *block, bool taken)
{
	const struct block *next = block_cache__get(cache, view, block__mode(block),
						    taken ? block->target : block__end(block));
	const struct block *first = NULL;

	/*
	 * Never overwrite a link. Reporting a transition follows the links again, and a duplicate
	 * of the block may not have them.
	 */
	if (next)
		__atomic_compare_exchange_n(&cache->blocks[block - cache->blocks].next[taken],
					    &first, next, false, __ATOMIC_ACQ_REL,
					    __ATOMIC_ACQUIRE);
	return first ?: next;
}

/* SPDX-License-Identifier: GPL-2.0 */
/* Code is disassembled once, into blocks that every decoding thread shares without a lock. */
#ifndef RTIT_FLOW_BLOCK_H
#define RTIT_FLOW_BLOCK_H

#include "flow/insn.h"

/* An instruction starts less than this many bytes into its block. */
#define BLOCK_SPAN	 64
#define BLOCK_TAG_BITS	 30
#define BLOCK_INDEX_BITS 24

/*
 * Consecutive instructions, of which only the last can be other than INSN_OTHER. They lie in one
 * object and, if the cache looks up symbols, in one function. Only @next changes after creation.
 */
struct block {
	u64 ip;
	u64 target; /* of the last instruction */
	u64 starts; /* bit N is set if an instruction starts at @ip + N */
	const struct block *next[2]; /* at the block's end and at @target, once looked up */
	u32 tag;
	u8 size;
	u8 last; /* the offset of the last instruction */
	u8 insns;
	u8 kind; /* of the last instruction */
	u32 chain; /* the next in its bucket: its index, plus one */
	bool ends_function; /* what follows it may belong to another */
	/* These three are set only if the cache looks up symbols. See idioms.c. */
	bool stub; /* it ends in a jump, in code that only forwards a call */
	bool thunk; /* it ends in the call of a retpoline or return thunk, which never returns */
	bool switches_stack; /* it loads the stack pointer, and then branches */
	struct object *object;
	const struct symbol *symbol;
	u64 address; /* of @ip in @object */
};

struct block_cache;

/* A tag combines a view's ID and an execution mode. The code for a given tag never changes. */
static inline u32 block_tag(const struct view *view, enum exec_mode mode)
{
	return (view->id << 2 | mode) & (BIT(BLOCK_TAG_BITS) - 1);
}

static inline enum exec_mode block__mode(const struct block *block)
{
	return block->tag & 3;
}

static inline u64 block__end(const struct block *block)
{
	return block->ip + block->size;
}

static inline bool block__starts_at(const struct block *block, u64 ip)
{
	return ip - block->ip < BLOCK_SPAN && (block->starts & BIT(ip - block->ip));
}

/* The processor pushes a return address for every call, except a call to the next instruction. */
static inline bool block__pushes(const struct block *block)
{
	return block->kind == INSN_CALL_INDIRECT ||
	       (block->kind == INSN_CALL && block->target != block__end(block));
}

static inline bool block__same_function(const struct block *a, const struct block *b)
{
	return a->symbol == b->symbol && a->object == b->object;
}

struct block_cache *block_cache__new(bool symbols);
void block_cache__free(struct block_cache *cache);

/* The array that holds every block; an index into it has BLOCK_INDEX_BITS. */
const struct block *block_cache__blocks(const struct block_cache *cache);

/* Whether the cache has exceeded its size limit, and whether it has run out of memory. */
bool block_cache__is_full(const struct block_cache *cache);
bool block_cache__failed(const struct block_cache *cache);

/* Whether most blocks are of code that is no longer mapped. Checks only after the cache grew. */
bool block_cache__is_stale(struct block_cache *cache, const struct machine *machine);

/* Frees every block: no thread may be using the cache. */
void block_cache__clear(struct block_cache *cache);

/* The block that starts at @ip, or NULL if no instruction can be read there. */
const struct block *block_cache__get(struct block_cache *cache, const struct view *view,
				     enum exec_mode mode, u64 ip);

const struct block *block__link(struct block_cache *cache, const struct view *view,
				const struct block *block, bool taken) __attribute__((__cold__));

/* The block at @block's target if @taken, or else at its end. */
static inline const struct block *block__next(struct block_cache *cache, const struct view *view,
					      const struct block *block, bool taken)
{
	return __atomic_load_n(&block->next[taken], __ATOMIC_ACQUIRE) ?:
		       block__link(cache, view, block, taken);
}

#endif

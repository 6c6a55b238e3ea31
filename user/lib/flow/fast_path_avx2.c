// SPDX-License-Identifier: GPL-2.0
/*
 * The AVX2 fast path, for a full interleaved group, while its trace has few
 * matches. A row of eight fast states advances at once, one per vector element, while the
 * transitions of the other rows are prefetched.
 */
#include <immintrin.h>
#include "flow/fast_state.h"
#include "flow/interleave.h"

#define WIDTH	     8
#define NR_ROWS	     (INTERLEAVE_SIZE / WIDTH)
#define PADDED_TURNS 32

#define avx2 __attribute__((__target__("avx2")))
#define hot  static __always_inline avx2

/* A comparison gives all ones where it holds. */
typedef s32 vector __attribute__((__vector_size__(WIDTH * sizeof(s32))));
typedef u32 uvector __attribute__((__vector_size__(WIDTH * sizeof(u32))));

union column {
	vector all;
	u32 of[WIDTH];
};

/* Eight struct fast_state, stored as one column per member. A 64-bit member takes two columns. */
struct vector_row {
	union column token[2];
	union column last_ip[2]; /* with a code of 0 */
	union column state;
	union column slot;
	union column depth;
	union column room;
	union column at; /* offset from @base */
	union column limit; /* likewise */
	union column insns; /* that are not in the log yet */
	union column logged; /* bytes of records since @records */
	union column log_room; /* how many it may be */
	const u8 *base[WIDTH];
	char *records[WIDTH];
	struct fast_state *states;
	struct vector_row *before; /* in a ring */
	struct vector_row *next;
	u32 turns;
	u32 padded; /* expect PADs for this many more iterations */
};

static inline void load_log(struct vector_row *row, unsigned int i)
{
	struct call_log *log = row->states[i].log;

	row->records[i] = (char *)call_log__reserve(log);
	row->insns.of[i] = log->insns;
	row->logged.of[i] = 0;
	row->log_room.of[i] = MIN((char *)log->limit - row->records[i], INT32_MAX);
}

static inline void store_log(const struct vector_row *row, unsigned int i)
{
	struct call_log *log = row->states[i].log;

	log->insns = row->insns.of[i];
	log->at = (struct call_record *)(row->records[i] + row->logged.of[i]);
}

static void load_state(struct vector_row *row, unsigned int i)
{
	const struct fast_state *fast = &row->states[i];

	row->token[0].of[i] = fast->token;
	row->token[1].of[i] = fast->token >> 32;
	row->last_ip[0].of[i] = fast->last_ip - ANY_CODE;
	row->last_ip[1].of[i] = fast->last_ip >> 32;
	row->state.of[i] = fast->state;
	row->slot.of[i] = fast->slot;
	row->depth.of[i] = fast->depth;
	row->room.of[i] = fast->room;
	row->at.of[i] = 0;
	row->limit.of[i] = fast->limit > fast->at ? MIN(fast->limit - fast->at, INT32_MAX / 2) : 0;
	row->base[i] = fast->at;
	if (fast->log)
		load_log(row, i);
}

static struct fast_state *store_state(const struct vector_row *row, unsigned int i)
{
	struct fast_state *fast = &row->states[i];

	fast->token = (u64)row->token[1].of[i] << 32 | row->token[0].of[i];
	fast->last_ip = (u64)row->last_ip[1].of[i] << 32 | row->last_ip[0].of[i] | ANY_CODE;
	fast->state = row->state.of[i];
	fast->slot = row->slot.of[i];
	fast->depth = row->depth.of[i];
	fast->at = row->base[i] + row->at.of[i];
	if (fast->log)
		store_log(row, i);
	return fast;
}

/* Broadcast @value by a load from memory. GCC would rebuild it with three instructions. */
#define ALL(value)                                                              \
	({                                                                      \
		static vector constant __used = { value, value, value, value,   \
						  value, value, value, value }; \
		constant;                                                       \
	})

hot unsigned int bits_of(vector condition)
{
	return _mm256_movemask_ps((__m256)condition);
}

hot vector look_up(vector table, vector index)
{
	return (vector)_mm256_permutevar8x32_epi32((__m256i)table, (__m256i)index);
}

/* Load 16 bytes at @offset from each of @from. @columns[N] gets the Nth 32-bit word of each. */
hot void transpose(const char *const from[WIDTH], size_t offset, vector columns[4])
{
	__m256i pairs[4], low[2], high[2];

#pragma GCC unroll 4
	for (int i = 0; i < 4; i++)
		pairs[i] = _mm256_loadu2_m128i((const void *)(from[i + 4] + offset),
					       (const void *)(from[i] + offset));
#pragma GCC unroll 2
	for (int i = 0; i < 2; i++) {
		low[i] = _mm256_unpacklo_epi32(pairs[2 * i], pairs[2 * i + 1]);
		high[i] = _mm256_unpackhi_epi32(pairs[2 * i], pairs[2 * i + 1]);
	}
	columns[0] = (vector)_mm256_unpacklo_epi64(low[0], low[1]);
	columns[1] = (vector)_mm256_unpackhi_epi64(low[0], low[1]);
	columns[2] = (vector)_mm256_unpacklo_epi64(high[0], high[1]);
	columns[3] = (vector)_mm256_unpackhi_epi64(high[0], high[1]);
}

_Static_assert(offsetof(struct transition, state) == 8 && offsetof(struct transition, next) == 12 &&
		       offsetof(struct transition, rest) == 28 &&
		       offsetof(struct transition, depth_change) == 30 &&
		       offsetof(struct transition, record) == 20 &&
		       offsetof(struct transition, insns) == 31,
	       "the columns of a transition");

/*
 * Apply the transition of every fast state, except for pop(), and set *@rest and *@record. If any
 * lookup misses, apply none and return the mask of the misses.
 */
hot unsigned int take(struct vector_row *row, char *transitions, vector *rest, bool logs,
		      vector *record)
{
	vector head[4], tail[4], depth;
	struct fast_state *states = row->states;
	const char *from[WIDTH];
	unsigned int hits;

#pragma GCC unroll 8
	for (int i = 0; i < WIDTH; i++)
		from[i] = transitions + row->slot.of[i];
	transpose(from, 0, head);
	transpose(from, sizeof(struct transition) / 2, tail);
	depth = row->depth.all + ((vector)((uvector)tail[3] << 8) >> 24);
	hits = bits_of((head[0] == row->token[0].all) & (head[1] == row->token[1].all) &
		       (head[2] == row->state.all) & ((uvector)depth <= (uvector)row->room.all));
	if (logs)
		hits &= bits_of((row->log_room.all > row->logged.all) & (row->insns.all >= 0));
	if (unlikely(hits != BIT(WIDTH) - 1))
		return ~hits & (BIT(WIDTH) - 1);

	barrier();
#pragma GCC unroll 8
	for (int i = 0; i < WIDTH; i++) {
		struct transition *transition =
			(struct transition *)(transitions + row->slot.of[i]);

		transition->count++;
		memcpy(&states[i].stack[MATCH_RETURNS + row->depth.of[i]], transition->pushes,
		       sizeof(transition->pushes));
	}
	row->depth.all = depth;
	row->state.all = head[3];
	*rest = tail[3] & ALL(ANY_CODE);
	*record = tail[1];
	if (logs)
		row->insns.all += (vector)((uvector)tail[3] >> 24);
	return 0;
}

hot void pop(struct vector_row *row)
{
#define TOP(i) (s32) row->states[i].stack[MATCH_RETURNS + row->depth.of[i]]
	vector top = { TOP(0), TOP(1), TOP(2), TOP(3), TOP(4), TOP(5), TOP(6), TOP(7) };

	row->state.all |= top & (row->state.all == STATE_POPPED);
}

static noinline void add_addresses(struct vector_row *row, unsigned int states)
{
	for (; states; states &= states - 1) {
		unsigned int i = __builtin_ctz(states);
		const struct fast_state *fast = store_state(row, i);

		call_log__add_value(fast->log, RECORD_ADDRESS, token__ip(fast->token));
		load_log(row, i);
	}
}

/* As call_log__add() for each, after pop(). Each store is a word longer than its record. */
hot void add_records(struct vector_row *row, vector heads)
{
	const __m256i insns = (__m256i)row->insns.all;
	const __m256i low = _mm256_unpacklo_epi32((__m256i)heads, (__m256i)row->state.all),
		      high = _mm256_unpackhi_epi32((__m256i)heads, (__m256i)row->state.all);
	const __m256i low_insns = _mm256_unpacklo_epi32(insns, insns),
		      high_insns = _mm256_unpackhi_epi32(insns, insns);
	const __m256i pairs[4] = { _mm256_unpacklo_epi64(low, low_insns),
				   _mm256_unpackhi_epi64(low, low_insns),
				   _mm256_unpacklo_epi64(high, high_insns),
				   _mm256_unpackhi_epi64(high, high_insns) };

#pragma GCC unroll 4
	for (int i = 0; i < 4; i++)
		_mm256_storeu2_m128i((void *)(row->records[i + 4] + row->logged.of[i + 4]),
				     (void *)(row->records[i] + row->logged.of[i]), pairs[i]);
	row->logged.all += ALL(sizeof(struct call_record)) & ~(heads == 0);
	row->insns.all &= heads == 0;
}

/* The next eight trace bytes of fast states @i, @i + 1, @i + 4 and @i + 5. */
hot __m256i words_of(const struct vector_row *row, int i)
{
#define WORD(i) (s64) load_le64(row->base[i] + row->at.of[i])
	return _mm256_setr_epi64x(WORD(i), WORD((i) + 1), WORD((i) + 4), WORD((i) + 5));
}

/* The low or high 32 bits of the words of all eight fast states, in order. */
#define HALVES(words, high) \
	((vector)_mm256_shuffle_ps((__m256)(words)[0], (__m256)(words)[1], (high) ? 0xdd : 0x88))

hot __m256i count_pads(__m256i words)
{
	__m256i zeros = _mm256_cmpeq_epi8(words, _mm256_setzero_si256());
	__m256i run = _mm256_andnot_si256(_mm256_add_epi64(zeros, _mm256_set1_epi64x(1)), zeros);

	return _mm256_sad_epu8(_mm256_abs_epi8(run), _mm256_setzero_si256());
}

hot void pass_pads(struct vector_row *row)
{
	const __m256i pads[2] = { count_pads(words_of(row, 0)), count_pads(words_of(row, 2)) };

	row->at.all += HALVES(pads, 0) & (row->limit.all > row->at.all);
}

static __always_inline void take_mtcs(struct vector_row *row, unsigned int states)
{
	for (; states; states &= states - 1) {
		unsigned int i = __builtin_ctz(states);
		const struct fast_state *fast = &row->states[i];

		if (!flow__take_mtc(fast->flow, row->base[i][row->at.of[i] + 1], fast->last_tick)) {
			row->limit.of[i] = 0;
			continue;
		}
		row->at.of[i] += MTC_SIZE;
		if (fast->log) {
			store_log(row, i);
			call_log__set_time(fast->log, &fast->flow->context.clock);
			load_log(row, i);
		}
	}
}

/* Skip PADs and MTCs, and load the next packets. Returns which fast states should read theirs. */
hot vector load_packets(struct vector_row *row, vector rest, vector packet[2])
{
	for (;;) {
		const __m256i words[2] = { words_of(row, 0), words_of(row, 2) };
		vector reads = (row->limit.all > row->at.all) & (rest == 0);
		vector first = HALVES(words, 0) & ALL(0xff);
		vector pads = reads & (first == 0), mtcs = reads & (first == ALL(OPCODE_MTC));

		packet[0] = HALVES(words, 0);
		packet[1] = HALVES(words, 1);
		if (likely(!bits_of(pads | mtcs)))
			return reads;
		if (bits_of(pads)) {
			row->padded = PADDED_TURNS;
			pass_pads(row);
		}
		take_mtcs(row, bits_of(mtcs));
		barrier();
	}
}

/* The vector equivalent of token_forms. @codes maps an IP packet's opcode to its token code. */
hot void read_tokens(struct vector_row *row, vector rest, __m256i codes)
{
	static const vector sizes = { 0, 3, 5, 7 };
	static const vector updates[2] = { { 0, 0xffff00, ~0xff, ~0xff },
					   { 0, 0, 0xff, 0xffffff } };
	vector packet[2], reads = load_packets(row, rest, packet);
	vector bits = packet[0] >> 1 & ALL(0x7f), ip_bytes = packet[0] >> 5;
	vector odd = (vector)((uvector)packet[0] << 31) >> 31, size = look_up(sizes, ip_bytes);
	vector code = (vector)_mm256_shuffle_epi8(codes, (__m256i)((bits & ALL(0xf)) | ALL(~0xff)));
	vector is_ip = reads & odd & (code > 0) & (size > 0);
	vector is_tnt = reads & ~odd & (bits > ALL(TNT_EMPTY)), has_ip;

	row->at.all += (size & is_ip) - is_tnt;
	code = (code & is_ip) | (bits & is_tnt) | rest;
	has_ip = (code > ALL(TOKEN_TIP - 1)) & ~(code == ALL(TOKEN_PGD_BARE));
#pragma GCC unroll 2
	for (int half = 0; half < 2; half++) {
		vector *last_ip = &row->last_ip[half].all;

		*last_ip ^= (*last_ip ^ packet[half]) & look_up(updates[half], ip_bytes) & is_ip;
		row->token[half].all = (*last_ip & has_ip) | (half ? (vector){} : code);
	}
}

hot __m256i codes_for(const struct transition_cache *cache)
{
	u8 codes[16] = {
		[OPCODE_TIP >> 1] = TOKEN_TIP,
		[OPCODE_TIP_PGD >> 1] = TOKEN_PGD,
		[OPCODE_TIP_PGE >> 1] = cache->has_switches ? 0 : TOKEN_PGE,
	};

	return _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)codes));
}

/*
 * Process the rows in turn, starting at *@from, until a row has misses, and return their mask. One
 * iteration is longer than the CPU's out-of-order window, so each column is read back well after it
 * was stored.
 */
hot unsigned int run(struct vector_row **from, const struct transition_cache *cache, bool logs)
{
	const __m256i codes = codes_for(cache);
	char *transitions = (char *)cache->transitions;
	u32 mask = cache->mask;

	for (struct vector_row *row = *from;; row = row->next) {
		vector rest = {}, heads = {};
		unsigned int misses = take(row, transitions, &rest, logs, &heads),
			     one = row->turns++ % WIDTH;
		unsigned int outs;
		uvector hash;

		if (unlikely(misses)) {
			*from = row;
			return misses;
		}
		barrier();
#pragma GCC unroll 8
		for (int i = 0; i < WIDTH; i++)
			__builtin_prefetch(transitions + row->before->slot.of[i]);
		__builtin_prefetch(row->base[one] + row->at.of[one] + TRACE_PREFETCH);
		if (logs) {
			__builtin_prefetch(row->records[one] + row->logged.of[one] +
					   TRACE_PREFETCH);
			pop(row);
			outs = bits_of(((row->token[0].all & ALL(ANY_CODE)) == ALL(TOKEN_PGD)) &
				       ((heads & ALL(0xff)) == ALL(RECORD_OUT)));
			if (unlikely(outs))
				add_addresses(row, outs);
			add_records(row, heads);
		}
		read_tokens(row, rest, codes);
		if (!logs)
			pop(row);
		hash = TRANSITION_HASH((uvector)row->state.all, (uvector)row->token[0].all);
		row->slot.all = (vector)(hash & mask);
		if (row->next->padded) {
			row->next->padded--;
			pass_pads(row->next);
		}
		barrier();
	}
}

static noinline avx2 unsigned int run_rows(struct vector_row **from,
					   const struct transition_cache *cache)
{
	return cache->detail == DETAIL_CALLS ? run(from, cache, true) : run(from, cache, false);
}

/* Find @fast's token and the slot of its transition. Returns false if it left the fast path. */
static bool resolve_miss(struct fast_state *fast, const struct transition_cache *cache)
{
	const struct transition *transition = fast_state__find(fast);

	if (transition)
		fast->slot = (const char *)transition - (const char *)cache->transitions;
	return transition;
}

static bool is_faster(const struct transition_cache *cache)
{
	return !cache->has_cyc && cache->matches.credit < LOW_CREDIT;
}

_Static_assert(!(INTERLEAVE_SIZE % WIDTH), "whole rows");

int fast_path__run_avx2(struct fast_state *states,
			bool (*reenter)(struct fast_state *states, unsigned int index))
{
	const struct transition_cache *cache = states->flow->worker->transitions;
	struct vector_row rows[NR_ROWS], *row = rows;
	int empty = -1;

	if (!__builtin_cpu_supports("avx2") || !is_faster(cache))
		return empty;
	for (int i = 0; i < NR_ROWS; i++)
		rows[i] = (struct vector_row){ .states = states + i * WIDTH,
					       .before = &rows[(i + NR_ROWS - 1) % NR_ROWS],
					       .next = &rows[(i + 1) % NR_ROWS] };
	for (int i = 0; i < INTERLEAVE_SIZE; i++)
		load_state(&rows[i / WIDTH], i % WIDTH);
	while (empty < 0 && is_faster(cache)) {
		for (unsigned int misses = run_rows(&row, cache); misses && empty < 0;
		     misses &= misses - 1) {
			unsigned int i = __builtin_ctz(misses);
			struct fast_state *fast = store_state(row, i);

			if (resolve_miss(fast, cache) || reenter(states, fast - states))
				load_state(row, i);
			else
				empty = fast - states;
		}
	}
	for (int i = 0; i < INTERLEAVE_SIZE; i++)
		if (i != empty)
			store_state(&rows[i / WIDTH], i % WIDTH);
	return empty;
}

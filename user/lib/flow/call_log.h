/* SPDX-License-Identifier: GPL-2.0 */
/*
 * At DETAIL_CALLS, a flow writes its call events to a log. Segments of the trace can therefore be
 * decoded in any order and on any thread, and their logs are then replayed to the sink in order.
 */
#ifndef RTIT_FLOW_CALL_LOG_H
#define RTIT_FLOW_CALL_LOG_H

#include "flow/step.h"
#include "util/vec.h"

enum record_kind {
	RECORD_LIST = 1, /* call events of a match, after @insns; there are @head >> 8 at @to */
	RECORD_INSNS, /* @value more instructions have run */
	RECORD_TSC, /* the clock has reached @value */
	RECORD_ADDRESS, /* @value is the IP of the RECORD_OUT that follows */
	RECORD_CONTEXT, /* @to is the index of the flow's new context */
	/* The rest are call events, each after @insns more instructions. */
	RECORD_STEP, /* one that has no short form; @to is its index */
	RECORD_BEGIN, /* tracing begins at @to */
	/* From here on, @head >> 8 is the index of the block that ran. */
	RECORD_OUT, /* it turned tracing off */
	RECORD_ONWARD, /* it ran into another function */
	RECORD_BRANCH, /* it ends in a branch other than these two: */
	RECORD_RETURN, /* a return that does not load the stack pointer */
	RECORD_CALL = 64, /* an ordinary call; the low six bits are those of its return address */
};

/* In the low byte of @to: a compressed return goes to the end of that block, which is a call. */
#define RECORD_TO_END 0x80

struct call_record {
	u32 head; /* the low byte is its kind */
	union {
		struct {
			u32 to; /* for a branch, the index of a block above a low byte */
			u32 insns;
		};
		u64 value;
	} __attribute__((__packed__));
};

#define LIST_MAX_RECORDS 255

/* A position is the index of a record, times 256, plus how many of its call events have passed. */
static inline u64 log_position(size_t index, unsigned int passed)
{
	return index << 8 | passed;
}

/* A part of the log that the sink has prepared to take at once. */
struct log_summary {
	u64 start; /* both positions are just after a call event */
	u64 end;
	u64 insns;
	u64 tsc; /* at @end */
	u32 context; /* likewise */
	void *data; /* for the sink; the log frees it */
};

struct logged_step {
	struct step step;
	size_t first_event;
};

/* A zeroed one is empty. */
struct call_log {
	struct call_record *at; /* where the next record goes */
	struct call_record *limit; /* from here on, call call_log__make_room() first */
	u64 insns; /* that no record has yet */
	u64 tsc; /* of the last RECORD_TSC */
	size_t nr_listed; /* what the lists add to the number of records */
	struct call_record *records;
	const struct block *blocks;
	const struct call_record *lists; /* in the match cache of the worker that wrote the log */
	VEC(struct flow_context) contexts; /* each has only the new corrections of its clock */
	VEC(struct logged_step) steps;
	VEC(struct flow_event) events;
	VEC(struct log_summary) summaries; /* in order */
	u32 corrections; /* of the flow's clock, so far */
	u64 replayed; /* a position */
	size_t next_summary;
	bool out_of_memory;
	struct call_record spare[8]; /* @records until it has memory */
};

static inline enum record_kind record__kind(const struct call_record *record)
{
	return (u8)record->head;
}

/* The kind of a call event in which all of @block ran. */
static inline u8 record_kind_of(const struct block *block, bool taken)
{
	if (!taken)
		return RECORD_ONWARD;
	if (block->switches_stack)
		return RECORD_BRANCH;
	if (block->kind == INSN_RET)
		return RECORD_RETURN;
	if (block__pushes(block) && !block->thunk && !block->ends_function)
		return RECORD_CALL | block__end(block) % 64;
	return RECORD_BRANCH;
}

static inline const struct block *call_log__block(const struct call_log *log, u32 head_or_to)
{
	return &log->blocks[head_or_to >> 8];
}

/* The address that the branch of @record goes to. */
static inline u64 call_log__target(const struct call_log *log, const struct call_record *record)
{
	const struct block *block = call_log__block(log, record->to);

	return (u8)record->to == RECORD_TO_END ? block__end(block) : block->ip;
}

/* Make @log empty, for @flow_context's flow to go on writing. */
void call_log__start(struct call_log *log, const struct flow_context *flow_context);
void call_log__free(struct call_log *log);

void call_log__make_room(struct call_log *log) __attribute__((__cold__));

/* The place for one more record, whose @insns can hold @log->insns and some more. */
static inline struct call_record *call_log__reserve(struct call_log *log)
{
	if (unlikely(log->at >= log->limit || log->insns > INT32_MAX))
		call_log__make_room(log);
	return log->at;
}

/* Add a record with @head and @to, if @head is not 0. It takes the instructions so far. */
static inline void call_log__add(struct call_log *log, u32 head, u32 to)
{
	struct call_record *record = call_log__reserve(log);

	record->head = head;
	record->to = to;
	record->insns = log->insns;
	log->at = record + !!head;
	log->insns &= (u64) !!head - 1;
}

static inline void call_log__add_list(struct call_log *log, u32 head, u32 list)
{
	call_log__add(log, head, list);
	log->nr_listed += (head >> 8) - !!head;
}

/* How many records it would have without lists. */
static inline size_t call_log__size(const struct call_log *log)
{
	return log->at - log->records + log->nr_listed;
}

static inline void call_log__add_value(struct call_log *log, enum record_kind kind, u64 value)
{
	*call_log__reserve(log) = (struct call_record){ kind, .value = value };
	log->at++;
}

/* Call after the clock may have changed. */
void call_log__set_time(struct call_log *log, const struct clock *clock);
/* Call after anything in @context may have changed. */
void call_log__set_context(struct call_log *log, const struct flow_context *context);
/* Add a call event of any kind. */
void call_log__add_step(struct call_log *log, const struct flow_context *context,
			const struct step *step);
/* Complete the log with what has happened since its last call event. */
void call_log__finish(struct call_log *log, const struct flow_context *context);

/* The step of a call event from RECORD_ONWARD on. */
static inline struct step call_log__branch(const struct call_log *log,
					   const struct call_record *record)
{
	bool to_end = (u8)record->to == RECORD_TO_END;

	return step__through(call_log__block(log, record->head),
			     record__kind(record) != RECORD_ONWARD, call_log__target(log, record),
			     to_end ? NULL : call_log__block(log, record->to));
}

/*
 * call_replay.c: report call events to @sink, and keep @context as the flow's was. Returns true at
 * the end of the log, and false where the thread may change at or after @limit_tsc.
 */
bool call_log__replay(struct call_log *log, struct flow_context *context, struct sink *sink,
		      u64 limit_tsc);

#endif

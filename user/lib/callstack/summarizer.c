// SPDX-License-Identifier: GPL-2.0
/* Finds the runs of a log that can be summarized. It does to their frames what stack.c would. */
#include <string.h>
#include "callstack/fast_path.h"
#include "callstack/summary.h"

#define SLOT_BITS 13
#define NR_SLOTS  (1U << SLOT_BITS)
/* Fewer call events are replayed sooner than their summary. */
#define MIN_EVENTS 6
/* How many records ahead their lists are prefetched. */
#define LIST_PREFETCH 12

_Static_assert(NR_SLOTS >= 2 * SUMMARY_MAX_NODES, "the table is at most half full");

/* Flags in the low byte of a key, in which a record's @to and a node's index leave room. */
#define KEY_USED   BIT(5)
#define KEY_JUMP   BIT(7)
#define KEY_ONWARD BIT(6) /* with KEY_JUMP */
#define KEY_TRAP   BIT(6) /* without it */
#define KEY_BLOCKS UINT64_C(0xffffff00ffffff00)

/* The counts of a node. A node is identified by the call event that leads to it from another. */
struct slot {
	u64 key; /* 0 if free */
	u64 insns;
	u64 time;
	u32 entries;
	u32 node;
};

/* A call event that no return has undone, and what the top frame was before it. */
struct pending {
	const struct call_record *record;
	struct slot *slot;
	struct pending *call;
	u64 returns;
	u32 head; /* of @record */
};

struct top_frame {
	struct slot *slot;
	struct pending *call; /* that began its chain of tail calls; NULL for the first node */
	struct pending *next;
	u64 returns;
};

/* What the records before a call event have done. */
struct progress {
	size_t index; /* of a record */
	u64 tsc;
	u64 insns; /* since the last call event */
	u32 context;
	bool has_events;
	bool changed; /* the context is no longer that of the summary */
};

struct summarizer {
	struct slot slots[NR_SLOTS]; /* the first is that of the first node */
	struct summary_node nodes[SUMMARY_MAX_NODES];
	u16 slot_of[SUMMARY_MAX_NODES];
	struct pending pending[SUMMARY_MAX_OPEN];
	struct top_frame top;
	struct call_log *log;
	struct log_summary current; /* its start is 0 if there is none */
	struct call_summary calls;
	u64 time; /* at @current.tsc */
	size_t nr_events;
};

struct summarizer *summarizer__new(void)
{
	return calloc(1, sizeof(struct summarizer));
}

/* All calls of one function from a node lead to the same node. */
static inline u64 call_key(const struct slot *before, u32 to)
{
	return (uintptr_t)before << 32 | to | KEY_USED;
}

static inline u64 jump_key(const struct slot *before, const struct call_record *record)
{
	u64 index = before->node;

	return (((u64)record->head << 32 | record->to) & KEY_BLOCKS) | (u64)(u8)index << 32 |
	       index >> 8 | KEY_JUMP | (record__kind(record) == RECORD_ONWARD ? KEY_ONWARD : 0);
}

static inline struct slot *find_slot(struct summarizer *self, u64 key)
{
	struct slot *slot = &self->slots[key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SLOT_BITS)];

	while (unlikely(slot->key != key) && slot->key)
		slot = &self->slots[(slot - self->slots + 1) % NR_SLOTS];
	return slot;
}

static bool node__holds(const struct summary_node *node, const struct code_point *point)
{
	return node->symbol == point->symbol && node->object == point->object;
}

/* Make the node of a jump from node @top, as transfer__jump() does. False if that is not simple. */
static bool follow_jump(const struct summarizer *self, u32 top, const struct call_record *record,
			struct summary_node *node)
{
	const struct block *block = call_log__block(self->log, record->head);
	const struct code_point to = point_of(call_log__block(self->log, record->to));
	const struct summary_node *replaced = block->stub ? &self->nodes[top] : NULL;
	bool branches = record__kind(record) == RECORD_BRANCH;
	unsigned int tails = 0;

	node->called = branches && code_point__is_start(&to);
	if (block->switches_stack || (branches && block->kind != INSN_JUMP &&
				      block->kind != INSN_JCC && block->kind != INSN_JUMP_INDIRECT))
		return false;
	if (!node->called && (block->stub || block->kind == INSN_JUMP_INDIRECT)) {
		const struct flow_context *context =
			&self->log->contexts.items[self->current.context];

		if (block->stub || to.symbol || block__mode(block) != MODE_64 ||
		    may_follow_call(context__view(context, to.ip), to.ip))
			return false;
		node->jumped_to = record->to;
	}
	if (replaced && replaced->tail && node__holds(&self->nodes[replaced->parent], &to))
		return false;
	for (const struct summary_node *frame = &self->nodes[top]; !block->stub; tails++) {
		if (node__holds(frame, &to))
			replaced = frame;
		if (!frame->tail)
			break;
		frame = &self->nodes[frame->parent];
	}
	replaced = replaced ?: tails == MAX_TAIL_CALLS ? &self->nodes[top] : NULL;
	node->parent = replaced ? replaced->parent : top;
	node->tail = !replaced || replaced->tail;
	return true;
}

/* Give the free @slot a node. Returns false if there is no room, or @record is not simple. */
static noinline bool add_node(struct summarizer *self, struct slot *slot, u64 key, u32 top,
			      const struct call_record *record)
{
	struct summary_node node = { .parent = top, .called = true };

	if (self->calls.nr_nodes == SUMMARY_MAX_NODES ||
	    ((key & KEY_JUMP) && !follow_jump(self, top, record, &node)))
		return false;
	if ((key & (KEY_JUMP | KEY_TRAP)) != KEY_TRAP) {
		node.object = call_log__block(self->log, record->to)->object;
		node.symbol = call_log__block(self->log, record->to)->symbol;
	}
	*slot = (struct slot){ .key = key, .node = self->calls.nr_nodes++ };
	self->nodes[slot->node] = node;
	self->calls.has_jumps |= !!node.jumped_to;
	self->slot_of[slot->node] = slot - self->slots;
	return true;
}

static inline bool is_compressed_return(const struct call_record *record, u32 call)
{
	return record->to == ((call & ~0xff) | RECORD_TO_END);
}

static noinline bool returns_to(const struct call_log *log, const struct call_record *record,
				u32 call)
{
	return call_log__target(log, record) == block__end(call_log__block(log, call));
}

/* Count call events until a record is not a simple one. Returns how many were. */
static __always_inline size_t count_events(struct summarizer *self, const struct call_record *first,
					   size_t count)
{
	const struct call_record *record = first, *end = first + count;
	struct top_frame top = self->top;

	for (; record < end; record++) {
		const struct pending before = { record, top.slot, top.call, top.returns,
						record->head };
		u8 kind = before.head;
		struct slot *slot;
		u64 key;

		if (kind == RECORD_RETURN) {
			struct pending *call = top.call;

			if (unlikely(!call || (!is_compressed_return(record, call->head) &&
					       !returns_to(self->log, record, call->head))))
				break;
			top.slot->insns += record->insns;
			top = (struct top_frame){ call->slot, call->call, call,
						  call->returns | return_bit(call->head) };
			continue;
		}
		if (likely(kind >= RECORD_CALL))
			key = call_key(top.slot, record->to);
		else if (kind >= RECORD_ONWARD && top.call)
			key = jump_key(top.slot, record);
		else
			break;
		slot = find_slot(self, key);
		if (unlikely(top.next == self->pending + SUMMARY_MAX_OPEN) ||
		    (unlikely(slot->key != key) &&
		     !add_node(self, slot, key, top.slot->node, record)))
			break;
		top.slot->insns += record->insns;
		slot->entries++;
		*top.next = before;
		top = (struct top_frame){ slot, kind >= RECORD_CALL ? top.next : top.call,
					  top.next + 1, 0 };
	}
	self->top = top;
	return record - first;
}

static u64 time_of(const struct summarizer *self, u64 tsc)
{
	return tsc ? tsc_to_time(&self->log->contexts.items->config->time, tsc) : 0;
}

/* Begin a summary at @position, which is after a call event. */
static void begin(struct summarizer *self, u64 position, struct progress *progress)
{
	self->current = (struct log_summary){ .start = position,
					      .tsc = progress->tsc,
					      .context = progress->context };
	self->calls = (struct call_summary){ .nr_nodes = 1 };
	self->slots[0] = (struct slot){ .key = UINT64_MAX };
	self->top = (struct top_frame){ .slot = self->slots, .next = self->pending };
	self->time = time_of(self, progress->tsc);
	self->nr_events = 0;
	*progress = (struct progress){ progress->index, progress->tsc,
				       .context = progress->context };
}

/* The summary now reaches to @position. What came before its last events ran in @slot. */
static inline void extend(struct summarizer *self, u64 position, struct progress *progress,
			  struct slot *slot)
{
	if (progress->tsc != self->current.tsc) {
		u64 time = time_of(self, progress->tsc);

		slot->time += time - self->time;
		self->time = time;
		self->current.tsc = progress->tsc;
	}
	slot->insns += progress->insns;
	progress->insns = 0;
	self->calls.has_events |= progress->has_events;
	self->current.context = progress->context;
	self->current.end = position;
}

static struct call_summary *copy_out(struct summarizer *self)
{
	size_t nr_open = self->top.next - self->pending, nr_nodes = self->calls.nr_nodes;
	struct call_summary *calls = malloc(sizeof(*calls) + nr_nodes * sizeof(*calls->nodes) +
					    nr_open * sizeof(*calls->open));
	struct slot *slot = self->top.slot;

	if (!calls)
		return NULL;
	*calls = self->calls;
	calls->returns = self->top.returns;
	calls->nr_open = nr_open;
	calls->nodes = (struct summary_node *)(calls + 1);
	calls->open = (struct open_event *)(calls->nodes + nr_nodes);
	for (size_t i = nr_open; i--;) {
		calls->open[i] = (struct open_event){ *self->pending[i].record, calls->returns };
		calls->returns = self->pending[i].returns;
		slot->entries--;
		slot = self->pending[i].slot;
	}
	for (size_t i = 0; i < nr_nodes; i++) {
		struct summary_node *node = &calls->nodes[i];

		slot = &self->slots[self->slot_of[i]];
		*node = self->nodes[i];
		node->insns = slot->insns;
		node->time = slot->time;
		node->calls = node->called ? slot->entries : 0;
		self->current.insns += slot->insns;
	}
	return calls;
}

static void end(struct summarizer *self)
{
	if (!self->current.start)
		return;
	self->current.data = self->nr_events >= MIN_EVENTS ? copy_out(self) : NULL;
	if (self->current.data && vec_add(&self->log->summaries, self->current))
		free(self->current.data);
	for (size_t i = 1; i < self->calls.nr_nodes; i++)
		self->slots[self->slot_of[i]].key = 0;
	self->current.start = 0;
}

static bool is_same_thread(const struct flow_context *a, const struct flow_context *b)
{
	return a->task.tid == b->task.tid && a->task.pid == b->task.pid &&
	       a->task.comm == b->task.comm && a->task.stay == b->task.stay &&
	       a->user.id == b->user.id && a->cpu == b->cpu && !b->clock.corrections;
}

/* Whether the step only has events, and those leave the stack alone. */
static bool is_passive(const struct call_log *log, const struct logged_step *logged)
{
	for (unsigned int i = 0; i < logged->step.nr_events; i++)
		if (log->events.items[logged->first_event + i].kind <= EVENT_SKIPPED)
			return false;
	return logged->step.nr_events && !logged->step.block && logged->step.kind == STEP_ONWARD &&
	       !logged->step.ends;
}

/* Go on to the next record that has call events for the stack. Returns NULL at the end. */
static __always_inline const struct call_record *next_events(const struct call_log *log,
							     struct progress *progress)
{
	for (; log->records + progress->index < log->at; progress->index++) {
		const struct call_record *record = &log->records[progress->index];

		if (likely(record__kind(record) == RECORD_LIST) ||
		    record__kind(record) > RECORD_STEP)
			return record;
		if (record__kind(record) == RECORD_TSC) {
			progress->tsc = record->value;
		} else if (record__kind(record) == RECORD_INSNS) {
			progress->insns += record->value;
		} else if (record__kind(record) == RECORD_CONTEXT) {
			progress->changed |=
				!is_same_thread(&log->contexts.items[progress->context],
						&log->contexts.items[record->to]);
			progress->context = record->to;
		} else if (record__kind(record) == RECORD_ADDRESS) {
			progress->changed = true;
		} else if (is_passive(log, &log->steps.items[record->to])) {
			progress->insns += record->insns;
			progress->has_events = true;
		} else {
			return record;
		}
	}
	return NULL;
}

/* @block ran in the first of @count more call events, which may be the first of all. */
static inline void note_events(struct summarizer *self, u32 block, size_t count)
{
	if (unlikely(!self->nr_events)) {
		self->nodes[0].object = call_log__block(self->log, block)->object;
		self->nodes[0].symbol = call_log__block(self->log, block)->symbol;
	}
	self->nr_events += count;
}

/* If @record is a system call or an interrupt that turns tracing off: where that returns. Or 0. */
static u64 trap_return(const struct call_log *log, const struct call_record *record)
{
	const struct block *block = call_log__block(log, record->head);
	const struct step *step;

	if (record__kind(record) == RECORD_OUT)
		return block->kind == INSN_SYSCALL && !block->ends_function ? block__end(block) : 0;
	step = record__kind(record) == RECORD_STEP ? &log->steps.items[record->to].step : NULL;
	return step && step->kind == STEP_INTERRUPT && step->ends && !step->nr_events ? step->from :
											0;
}

/* If @out is a trap after which the thread just goes on, count both of its call events. */
static bool count_trap(struct summarizer *self, const struct call_record *out,
		       struct progress *progress)
{
	u64 ret = trap_return(self->log, out), key = call_key(self->top.slot, KEY_TRAP);
	struct progress after = { progress->index + 1, progress->tsc,
				  .context = progress->context };
	const struct call_record *back = ret ? next_events(self->log, &after) : NULL;
	struct slot *slot = find_slot(self, key);

	if (!back || after.changed || record__kind(back) != RECORD_BEGIN || is_kernel_ip(ret) ||
	    call_log__target(self->log, back) != ret ||
	    (!slot->key && !add_node(self, slot, key, self->top.slot->node, out)))
		return false;
	progress->insns += out->insns;
	extend(self, log_position(progress->index, 1), progress, self->top.slot);
	*progress = after;
	progress->insns += back->insns;
	extend(self, log_position(progress->index, 1), progress, slot);
	slot->entries++;
	self->calls.has_traps = true;
	note_events(self, back->to, 2);
	return true;
}

static inline bool is_open(const struct summarizer *self, const struct progress *progress)
{
	return self->current.start && !progress->changed;
}

/* A call event that is not simple ends a summary, and another begins after it. */
static noinline void restart(struct summarizer *self, u64 position, struct progress *progress)
{
	end(self);
	begin(self, position, progress);
}

static inline void count_list(struct summarizer *self, const struct call_record *list,
			      struct progress *progress)
{
	const struct call_record *events = &self->log->lists[list->to];
	size_t count = list->head >> 8;

	progress->insns += list->insns;
	for (size_t done = 0; done < count;) {
		struct slot *slot = self->top.slot;
		size_t simple = likely(is_open(self, progress)) ?
					count_events(self, events + done, count - done) :
					0;

		if (likely(simple)) {
			note_events(self, events[done].head, simple);
			done += simple;
			extend(self, log_position(progress->index, done), progress, slot);
		}
		if (unlikely(done < count))
			restart(self, log_position(progress->index, ++done), progress);
	}
}

/* Count the call event at @record, and the simple ones that follow it directly. */
static inline void count_records(struct summarizer *self, const struct call_record *record,
				 struct progress *progress)
{
	struct slot *slot = self->top.slot;
	size_t simple = is_open(self, progress) ?
				count_events(self, record, self->log->at - record) :
				0;

	if (simple) {
		note_events(self, record->head, simple);
		progress->index += simple - 1;
		extend(self, log_position(progress->index, 1), progress, slot);
	} else if (!is_open(self, progress) || !count_trap(self, record, progress)) {
		restart(self, log_position(progress->index, 1), progress);
	}
}

static inline void prefetch_list(const struct call_log *log, const struct call_record *record)
{
	const char *list =
		(const char *)&log->lists[record__kind(record) == RECORD_LIST ? record->to : 0];

	__builtin_prefetch(list);
	__builtin_prefetch(list + 64);
	__builtin_prefetch(list + 128);
}

void summarizer__run(struct summarizer *self, struct call_log *log)
{
	const struct call_record *ahead = log->records;
	struct progress progress = {};

	self->log = log;
	for (const struct call_record *record; (record = next_events(log, &progress));
	     progress.index++) {
		if (record__kind(record) != RECORD_LIST) {
			count_records(self, record, &progress);
			continue;
		}
		for (ahead = MAX(ahead, record); ahead < MIN(record + LIST_PREFETCH, log->at);
		     ahead++)
			prefetch_list(log, ahead);
		count_list(self, record, &progress);
	}
	end(self);
}

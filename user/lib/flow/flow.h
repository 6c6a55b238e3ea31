/* SPDX-License-Identifier: GPL-2.0 */
/* Decodes one stream's packets and code into control flow. It can stop and resume at any byte. */
#ifndef RTIT_FLOW_FLOW_H
#define RTIT_FLOW_FLOW_H

#include "flow/context.h"
#include "flow/step.h"
#include "flow/prologue.h"
#include "packet/joiner.h"

/* The processor compresses returns to the last 64 calls. We keep more, so trimming is rare. */
#define RETURN_STACK_DEPTH 64
#define RETURN_STACK_ROOM  512
#define FLOW_MAPPED	   64
#define FLOW_MAX_EVENTS	   16

struct transition_cache;

/* The state of one decoding thread. Any flow can run on any worker. */
struct flow_worker {
	struct block_cache *blocks;
	struct transition_cache *transitions; /* NULL to use only the reference path */
	struct sink *sink;
	bool no_avx2;
	bool few_matches;
};

/* Why the flow calls locate() to look up its thread and address space. */
enum locate_reason {
	LOCATE_TIME, /* the clock has reached @until_tsc, or there is new sideband */
	LOCATE_ENTRY, /* tracing begins, or enters user mode, at or after @switch_tsc */
	LOCATE_SWITCH, /* the kernel has reached @switch_ip */
	LOCATE_MISSING, /* there is no code at the address given */
};

/* Where a thread was last interrupted in user mode, possibly by a uprobe. */
struct flow_stop {
	u64 ip; /* 0 if it has run since */
	u64 turn;
	s32 tid;
};

#define FLOW_STOPS 4096

/* The return stack when the flow last left user mode. An error in the kernel leaves it valid. */
struct user_returns {
	u64 resume_ip; /* 0 while the flow is in user mode */
	s32 tid;
	bool complete; /* no error had lost any of it */
	bool needed; /* there has been an error since */
	u32 depth;
	u64 stack[RETURN_STACK_DEPTH];
};

enum flow_state {
	FLOW_SEEKING, /* looking for a PSB */
	FLOW_OFF, /* PacketEn is clear */
	FLOW_ON, /* at @ip */
	FLOW_LOST, /* reading packets, but waiting for one with an IP */
	FLOW_OVERFLOWED, /* the same, after OVF */
};

/* locate() may read and set the first group of members. The rest are private to the decoder. */
struct flow {
	struct flow_context context;
	void (*locate)(struct flow *flow, enum locate_reason reason, u64 ip);
	u64 until_tsc; /* the thread and views in @context are valid until then */
	u64 switch_tsc; /* when another thread may be running */
	u64 switch_ip; /* where the kernel changes threads; 0 if unknown */
	u64 ip;
	u64 offset; /* in the stream, of the packet being decoded */
	enum flow_detail detail;
	enum flow_state state;

	struct flow_worker *worker;
	struct call_log *log; /* if set, it gets the call events, and not the sink */
	const struct block *block; /* at @ip, if it has been looked up */
	struct packet_context packets;
	struct joiner joiner;
	u64 last_ip;
	u64 tnt; /* bits that wait for a deferred TIP */
	u64 limit_tsc;
	u64 skipped;
	struct prologue prologue;
	u64 psb_offset;
	u64 psb_ip;
	const struct object *missing; /* the object of the last FLOW_NO_CODE */
	struct flow_event first_error; /* since the last PSB; valid if @returns_lost */
	u64 gap; /* the last of task.gap that was reported */
	struct flow_stop *stops; /* by thread, shared by flows decoded in time order; or NULL */
	struct flow_stop own_stop; /* the last thread's, used if @stops is NULL */
	u64 slot; /* where a copy of the instruction at @site is being stepped, or 0 */
	u64 site;
	u64 mapped[FLOW_MAPPED]; /* hop mode: pages known to be mapped, each with its view's ID */
	u8 next_exec; /* a MODE.Exec that waits for its IP */
	u8 transfer; /* STEP_INTERRUPT or STEP_ABORT between a FUP and its TIP, or 0 */
	bool in_trampoline; /* of the probed NOP at @ip; the next branch is its return */
	bool in_psb;
	bool psb_has_ip;
	bool status_fup; /* the next FUP gives an event's address, and has no TIP */
	bool fresh; /* no trace was consumed since a PSB+ or a resumption set @ip */
	bool stuck; /* no instruction was decoded since the last FLOW_NO_CODE */
	bool returns_lost; /* the processor may compress returns whose calls were not decoded */
	bool tnt_skipped; /* the next TIP may have been deferred past TNT bits that are gone */
	bool lost_in_kernel; /* the last error had @in_kernel, and the flow has not resumed */
	bool due; /* the clock has reached @limit_tsc */
	bool guest;
	bool next_guest;
	u8 nr_events;
	struct flow_event events[FLOW_MAX_EVENTS]; /* pending until the next timed step */
	struct user_returns user_returns;
	u32 depth;
	u64 stack[RETURN_STACK_ROOM];
};

/* @locate fills in the context; it is first called by flow__feed(). */
void flow__init(struct flow *flow, const struct trace_config *config, enum flow_detail detail,
		void (*locate)(struct flow *flow, enum locate_reason reason, u64 ip));

/* Call after the machine has changed or the block cache was cleared, before feeding more. */
void flow__relocate(struct flow *flow);

/* Between these two, call events go to @log, which starts empty. @worker must stay the same. */
void flow__open_log(struct flow *flow, struct flow_worker *worker, struct call_log *log);
void flow__close_log(struct flow *flow);

/*
 * Decode @bytes, and return how many were consumed. That is all of them, unless the clock reached
 * @limit_tsc and the flow paused before a timed step.
 */
size_t flow__feed(struct flow *flow, struct flow_worker *worker, const u8 *bytes, size_t size,
		  u64 limit_tsc);

/* Mark a discontinuity before the next bytes, if any. With @lost, report it as a gap. */
void flow__break(struct flow *flow, struct flow_worker *worker, bool lost);

/* Report that sideband records were lost about now. */
void flow__lost_sideband(struct flow *flow, struct flow_worker *worker);

/*
 * sync_point.c: if the PSB at @bytes begins a sync point, return its size, otherwise 0. After a
 * sync point, a flow's state does not depend on earlier trace, so one flow can end there and
 * another begin. @latest_tsc is as in struct span. With @by_switch_ip, the flows learn from
 * @switch_ip which thread runs.
 */
size_t flow__sync_point_size(const struct trace_config *config, u64 latest_tsc, bool by_switch_ip,
			     const u8 *bytes, size_t size);

static inline const struct view *flow__view(const struct flow *flow, u64 ip)
{
	return context__view(&flow->context, ip);
}

/* The block at @ip in the flow's current address space, or NULL. */
static inline const struct block *flow__block_at(const struct flow *flow, u64 ip)
{
	return context__block_at(&flow->context, ip);
}

#endif

// SPDX-License-Identifier: GPL-2.0
/* Reads the stream, and passes each packet to its handler or to the fast path. */
#include "flow/internal.h"
#include "flow/fast_state.h"

static void check_clock(struct flow *flow)
{
	u64 tsc;

	flow->context.timings++;
	if (MIN(flow->until_tsc, flow->limit_tsc) == TIME_NEVER)
		return;
	tsc = clock__tsc(&flow->context.clock);
	if (tsc >= flow->until_tsc)
		flow__relocate(flow);
	flow->due = tsc >= flow->limit_tsc;
}

static void on_tsc(struct flow *flow, const struct packet *packet)
{
	struct clock *clock = &flow->context.clock;
	u32 corrections = clock->corrections;

	/* Without sideband, the counts do not depend on time. */
	if (!clock__on_tsc(clock, packet->payload) &&
	    (flow->context.config->time.mult || flow->detail >= DETAIL_CALLS))
		report__notice(flow, FLOW_BAD_TIME);
	if (clock->corrections != corrections)
		flow__relocate(flow);
	check_clock(flow);
}

static void on_tma(struct flow *flow, const struct packet *packet)
{
	clock__on_tma(&flow->context.clock, packet->payload, packet->detail);
}

static void on_mtc(struct flow *flow, const struct packet *packet)
{
	clock__on_mtc(&flow->context.clock, packet->payload);
	check_clock(flow);
}

static void on_cyc(struct flow *flow, const struct packet *packet)
{
	clock__on_cyc(&flow->context.clock, packet->payload);
	if (flow->state == FLOW_ON)
		flow->context.cycles += packet->payload;
	/*
	 * The fast path does not check the time on a CYC, and both paths must pick the same thread.
	 */
	if (flow->detail >= DETAIL_STEPS)
		check_clock(flow);
}

static void on_bad(struct flow *flow, const struct packet *packet __maybe_unused)
{
	/* Packet boundaries and the last IP are unreliable until the next PSB. */
	clock__lose_crystal(&flow->context.clock);
	report__error(flow, FLOW_BAD_PACKET, FLOW_SEEKING);
}

static void on_ovf(struct flow *flow, const struct packet *packet __maybe_unused)
{
	flow->last_ip = 0;
	flow->context.in_tx = false;
	report__error(flow, FLOW_OVERFLOW, FLOW_OVERFLOWED);
}

static void on_psb(struct flow *flow, const struct packet *packet __maybe_unused)
{
	if (flow->nr_events)
		report__events(flow, flow->ip);
	report__skipped(flow);
	flow->in_psb = true;
	flow->psb_offset = flow->offset;
	flow->psb_has_ip = false;
	flow->last_ip = 0;
	flow->status_fup = false;
	flow->stuck = false;
}

static void on_trace_stop(struct flow *flow, const struct packet *packet __maybe_unused)
{
	clock__lose_crystal(&flow->context.clock);
	flow->context.in_tx = false;
	flow->tnt = TNT_EMPTY;
	flow->state = FLOW_OFF;
}

enum pause {
	NEVER,
	BEFORE, /* pause before the packet, which may produce a timed step */
	AT_BRANCH, /* likewise, but first walk up to the branch: that code has the earlier time */
};

/* A packet with no handler carries no flow. */
static const struct {
	packet_handler *walking;
	packet_handler *hopping;
	enum pause pause;
} handlers[NR_PACKET_TYPES] = {
#define BOTH(handler, pause)            \
	{                               \
		handler, handler, pause \
	}
	[PACKET_BAD] = BOTH(on_bad, BEFORE),
	[PACKET_TNT] = { branches__tnt, NULL, AT_BRANCH },
	[PACKET_LONG_TNT] = { branches__tnt, NULL, AT_BRANCH },
	[PACKET_TIP] = { branches__tip, hop__tip, AT_BRANCH },
	[PACKET_TIP_PGE] = { branches__pge, hop__pge, BEFORE },
	[PACKET_TIP_PGD] = { branches__pgd, hop__pgd, BEFORE },
	[PACKET_FUP] = { branches__fup, hop__fup, NEVER },
	[PACKET_MODE_EXEC] = BOTH(events__mode_exec, NEVER),
	[PACKET_MODE_TSX] = BOTH(events__mode_tsx, BEFORE),
	[PACKET_PIP] = BOTH(branches__pip, NEVER),
	[PACKET_TRACE_STOP] = BOTH(on_trace_stop, NEVER),
	[PACKET_CBR] = BOTH(events__cbr, BEFORE),
	[PACKET_TSC] = BOTH(on_tsc, NEVER),
	[PACKET_TMA] = BOTH(on_tma, NEVER),
	[PACKET_MTC] = BOTH(on_mtc, NEVER),
	[PACKET_CYC] = BOTH(on_cyc, NEVER),
	[PACKET_OVF] = BOTH(on_ovf, BEFORE),
	[PACKET_PSB] = BOTH(on_psb, NEVER),
	[PACKET_PSBEND] = { branches__psbend, hop__psbend, BEFORE },
	[PACKET_PTW] = BOTH(events__ptw, BEFORE),
	[PACKET_EXSTOP] = BOTH(events__exstop, BEFORE),
	[PACKET_MWAIT] = BOTH(events__mwait, BEFORE),
	[PACKET_PWRE] = BOTH(events__pwre, BEFORE),
	[PACKET_PWRX] = BOTH(events__pwrx, BEFORE),
	[PACKET_BEP] = BOTH(events__bep, NEVER),
	[PACKET_CFE] = BOTH(events__cfe, BEFORE),
	[PACKET_EVD] = BOTH(events__evd, NEVER),
	[PACKET_TRIG] = BOTH(events__trig, BEFORE),
};

static bool is_misplaced(const struct flow *flow, enum packet_type type)
{
	if (flow->in_psb)
		return !packet__is_allowed(type, PLACE_PSB);
	return flow->transfer ? !packet__is_allowed(type, PLACE_TRANSFER) : type == PACKET_PSBEND;
}

/* The PSB+ after a prologue has ended, or never will. */
static void end_prologue(struct flow *flow, bool ended)
{
	if (flow->prologue.pending &&
	    !(ended && flow->psb_has_ip && flow->psb_ip == flow->prologue.ip)) {
		flow->skipped += flow->prologue.size;
		report__skipped(flow);
	}
	flow->prologue = (struct prologue){};
}

/* Returns false if the flow must pause before @packet, which is then parsed again later. */
static __always_inline bool handle(struct flow *flow, const struct packet *packet)
{
	bool hopping = flow->detail >= DETAIL_HOPS, lost;
	packet_handler *handler = hopping ? handlers[packet->type].hopping :
					    handlers[packet->type].walking;

	if (flow->due && handler && handlers[packet->type].pause != NEVER) {
		if (handlers[packet->type].pause == AT_BRANCH && !hopping &&
		    flow->state == FLOW_ON && !flow->transfer && !flow->in_psb)
			walk__to_branch(flow);
		return false;
	}
	if (is_misplaced(flow, packet->type)) {
		report__error(flow, FLOW_MISPLACED_PACKET, FLOW_LOST);
		if (packet->type == PACKET_PSBEND)
			return true;
	}
	if (unlikely(flow->prologue.pending) && packet->type == PACKET_PSBEND)
		end_prologue(flow, true);
	lost = flow->state == FLOW_LOST;
	if (handler)
		handler(flow, packet);
	if (unlikely(flow->prologue.pending) && !flow->in_psb)
		end_prologue(flow, false);
	if (lost && flow->state == FLOW_LOST && !flow->in_psb && packet->type != PACKET_PAD)
		flow->skipped += packet->size;
	return true;
}

/* Search for a PSB. Returns the number of bytes skipped. */
static size_t seek(struct flow *flow, const u8 *bytes, size_t size)
{
	bool found;
	size_t before = packet__find_psb(bytes, size, &found);

	if (flow->detail != DETAIL_PSB_ONLY) {
		flow->skipped += before;
		prologue__add(&flow->prologue, bytes, before);
	}
	if (found) {
		if (prologue__parse(&flow->prologue))
			flow->skipped -= MIN(flow->skipped, flow->prologue.size);
		flow->packets.bip_size = 0;
		flow->state = FLOW_LOST;
	}
	return before;
}

static size_t run_fast_path(struct flow *flow, const u8 *bytes, size_t size)
{
	struct fast_state fast;

	fast.next = &fast;
	if (fast_state__enter(&fast, flow, bytes, size))
		fast_path__run(&fast);
	return fast.at - bytes;
}

/* Skip the bytes that need no handler, and return their number. */
static inline size_t skip_unhandled(struct flow *flow, const u8 *bytes, size_t size)
{
	if (flow->state == FLOW_SEEKING)
		return seek(flow, bytes, size);
	if (flow->worker->transitions && flow->state == FLOW_OFF && !flow->in_psb && !flow->due &&
	    !flow->packets.bip_size)
		return flow__skip_filler(flow, bytes, size);
	return size >= sizeof(u64) && unlikely(!*bytes) ? packet__count_pads(bytes) : 0;
}

static __always_inline size_t read_packets(struct flow *flow, const u8 *bytes, size_t size,
					   bool *paused, bool interleaved)
{
	u64 start = flow->offset;
	struct packet packet;
	size_t at = 0;

	for (;;) {
		if (flow->worker->transitions && flow__can_enter_fast_path(flow, size - at)) {
			if (!interleaved)
				at += run_fast_path(flow, bytes + at, size - at);
			*paused = interleaved && at && !flow->joiner.nr_held;
		}
		if (!*paused)
			at += skip_unhandled(flow, bytes + at, size - at);
		flow->offset = start + at;
		if (*paused || flow->state == FLOW_SEEKING ||
		    !packet__parse(&flow->packets, bytes + at, size - at, &packet))
			return at;
		*paused = !handle(flow, &packet);
		if (*paused)
			return at;
		at += packet.size;
	}
}

static size_t read_single(void *flow, const u8 *bytes, size_t size, bool *paused)
{
	return read_packets(flow, bytes, size, paused, false);
}

static size_t read_interleaved(void *flow, const u8 *bytes, size_t size, bool *paused)
{
	return read_packets(flow, bytes, size, paused, true);
}

void flow__init(struct flow *flow, const struct trace_config *config, enum flow_detail detail,
		void (*locate)(struct flow *flow, enum locate_reason reason, u64 ip))
{
	memset(flow, 0, offsetof(struct flow, stack));
	flow->context.config = config;
	flow->locate = locate;
	flow->detail = detail;
	flow->context.exec = MODE_EXEC_CS_L;
	flow->next_exec = flow->context.exec;
	flow->tnt = TNT_EMPTY;
	flow->packets.errata = errata__of(&config->cpu);
	clock__init(&flow->context.clock, config);
}

void flow__relocate(struct flow *flow)
{
	flow->locate(flow, LOCATE_TIME, 0);
	flow->block = NULL;
}

static void set_worker(struct flow *flow, struct flow_worker *worker)
{
	flow->worker = worker;
	flow->context.blocks = worker->blocks;
}

void flow__open_log(struct flow *flow, struct flow_worker *worker, struct call_log *log)
{
	set_worker(flow, worker);
	flow->log = log;
	call_log__start(log, &flow->context);
	log->blocks = worker->transitions->blocks;
	log->lists = worker->transitions->matches.lists;
}

void flow__close_log(struct flow *flow)
{
	struct sink *sink = flow->worker->sink;

	call_log__finish(flow->log, &flow->context);
	if (sink->summarize && !flow->log->out_of_memory)
		sink->summarize(sink, flow->log);
	flow->log = NULL;
}

static size_t feed(struct flow *flow, struct flow_worker *worker, const u8 *bytes, size_t size,
		   u64 limit_tsc, packet_reader *reader)
{
	set_worker(flow, worker);
	flow->limit_tsc = limit_tsc;
	flow->due = limit_tsc != TIME_NEVER && clock__tsc(&flow->context.clock) >= limit_tsc;
	return joiner__feed(&flow->joiner, bytes, size, reader, flow);
}

size_t flow__feed(struct flow *flow, struct flow_worker *worker, const u8 *bytes, size_t size,
		  u64 limit_tsc)
{
	return feed(flow, worker, bytes, size, limit_tsc, read_single);
}

size_t flow__feed_until_fast(struct flow *flow, struct flow_worker *worker, const u8 *bytes,
			     size_t size, u64 limit_tsc)
{
	return feed(flow, worker, bytes, size, limit_tsc, read_interleaved);
}

void flow__break(struct flow *flow, struct flow_worker *worker, bool lost)
{
	set_worker(flow, worker);
	if (!lost)
		walk__end(flow);
	if (flow->state == FLOW_SEEKING && flow->detail != DETAIL_PSB_ONLY)
		flow->skipped += flow->joiner.nr_held;
	flow->offset += flow->joiner.nr_held;
	flow->joiner.nr_held = 0;
	end_prologue(flow, false);
	report__skipped(flow);
	clock__lose_crystal(&flow->context.clock);
	report__error(flow, lost ? FLOW_LOST_TRACE : NR_FLOW_ERRORS, FLOW_SEEKING);
}

void flow__lost_sideband(struct flow *flow, struct flow_worker *worker)
{
	set_worker(flow, worker);
	report__notice(flow, FLOW_LOST_SIDEBAND);
}

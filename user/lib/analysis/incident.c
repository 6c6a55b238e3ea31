// SPDX-License-Identifier: GPL-2.0
/*
 * A trigger fires in the kernel, so in the trace its moment is a departure from user mode. The
 * first reading numbers each thread's departures and chooses one, and the second stops there.
 */
#include "analysis/incident.h"
#include "pipeline/pipeline.h"
#include "util/map.h"

/* A signal finds a thread just after a SYSCALL or an INT3, or else where it was interrupted. */
#define LONGEST_TRAP 2

/* An older stray return is more likely to be a switch between coroutines than the cause. */
#define STRAY_REACH 100000

struct reading {
	struct sink sink;
	struct stack_hooks hooks;
	struct incident *incident;
	struct stacks *stacks;
	void (*visit)(struct reading *reading, const struct flow *flow, const struct step *step,
		      struct stack *stack);
	struct map departures; /* how many each thread has made */
	u64 chosen;
	bool exact; /* it is at the trigger's address */
	bool done;
	int err;
};

static bool departs(const struct step *step)
{
	return (step->block || step->kind == STEP_INTERRUPT) && !is_kernel_ip(step->from) &&
	       (step->ends || is_kernel_ip(step->to));
}

static u64 count_departure(struct reading *reading, s32 tid)
{
	uintptr_t count = (uintptr_t)map__get(&reading->departures, (u32)tid) + 1;

	if (map__put(&reading->departures, (u32)tid, (void *)count))
		reading->err = -ENOMEM;
	return count;
}

static void choose(struct reading *reading, const struct flow *flow, const struct step *step,
		   struct stack *stack)
{
	struct incident *incident = reading->incident;
	const struct trigger_mark *mark = &incident->mark;
	bool exact = mark->ip - step->from <= (mark->kind == TRIGGER_CRASH ? LONGEST_TRAP : 0);
	u64 number;

	if (!departs(step))
		return;
	number = count_departure(reading, stack->tid);
	/* The trace's clock is never ahead, but where it is behind, only the address tells. */
	if (!(mark->flags & MARK_FROZEN) &&
	    (clock__time(&flow->clock) > mark->time || (reading->exact && !exact)))
		return;
	reading->chosen = number;
	reading->exact = exact;
	incident->tid = stack->tid;
	if (mark->kind == TRIGGER_SLOW)
		slow_call__aim(&incident->call, stack, mark);
}

static struct spot spot_at(const struct flow *flow, u64 ip)
{
	struct code code;

	view__code(flow__view(flow, ip), ip, &code);
	return (struct spot){ code.object,
			      code.object ? object__symbol(code.object, code.address, NULL) : NULL,
			      code.address, ip };
}

static int copy_chain(struct call_chain *chain, const struct stack *stack, struct spot top)
{
	chain->len = 0;
	for (u32 i = MAX(stack->depth, 1); i--;) {
		struct spot *spot = vec_push(chain);

		if (!spot)
			return -ENOMEM;
		*spot = top;
		if (!i)
			break;
		top = (struct spot){ stack->frames[i - 1].object, stack->frames[i - 1].symbol,
				     stack->frames[i].site, stack->frames[i].call_site };
		/* A signal handler stands on the stay in the kernel that delivered the signal. */
		if (stack->frames[i].kind == FRAME_UNTRACED)
			chain->len--;
	}
	return 0;
}

static void note_branch(struct incident *incident, const struct flow *flow, const struct step *step)
{
	struct last_branch *branch = incident->branches + incident->nr_branches;
	const struct block *from = step->block, *to = step->target;

	if (incident->nr_branches && branch[-1].from.ip == step->from &&
	    branch[-1].to.ip == step->to) {
		branch[-1].times++;
		return;
	}
	if (incident->nr_branches == INCIDENT_BRANCHES)
		memmove(incident->branches, incident->branches + 1,
			(--branch - incident->branches) * sizeof(*branch));
	else
		incident->nr_branches++;
	*branch = (struct last_branch){
		.from = { from->object, from->symbol, from->address + from->last, step->from },
		.to = to ? (struct spot){ to->object, to->symbol, to->address, to->ip } :
			   spot_at(flow, step->to),
		.times = 1,
		.kind = from->kind,
	};
}

static bool is_stray(const struct flow *flow, const struct step *step, const struct stack *stack)
{
	const struct frame *top = &stack->frames[stack->depth - 1];

	if (step->block->kind != INSN_RET || step->ends || top->ret == step->to)
		return false;
	return (top->ret && !frame__is_inner(top) && top->kind != FRAME_SIGNAL) ||
	       !spot_at(flow, step->to).object;
}

static void follow_crash(struct reading *reading, const struct flow *flow, const struct step *step,
			 const struct stack *stack)
{
	struct stray_return *stray = &reading->incident->stray;

	stray->instructions += step->insns;
	if (step->kind != STEP_BRANCH || is_kernel_ip(step->from) || insn_is_far(step->block->kind))
		return;
	note_branch(reading->incident, flow, step);
	if (!stack->depth || !is_stray(flow, step, stack))
		return;
	stray->to = spot_at(flow, step->to);
	stray->instructions = 0;
	reading->err = reading->err ?: copy_chain(&stray->chain, stack, spot_at(flow, step->from));
}

static void gather(struct reading *reading, const struct flow *flow, const struct step *step,
		   struct stack *stack)
{
	struct incident *incident = reading->incident;

	if (incident->mark.kind == TRIGGER_CRASH)
		follow_crash(reading, flow, step, stack);
	if (!departs(step) || count_departure(reading, stack->tid) != reading->chosen)
		return;
	reading->done = true;
	incident->found = true;
	incident->pid = stack->pid;
	memcpy(incident->comm, stack->comm, sizeof(incident->comm));
	if (incident->stray.instructions > STRAY_REACH)
		incident->stray.chain.len = 0;
	if (copy_chain(&incident->chain, stack, spot_at(flow, step->from)))
		reading->err = -ENOMEM;
	incident->call.closing = true;
}

/* Each visit comes before the step has changed the stack. */
static void take_step(struct sink *sink, const struct flow *flow, const struct step *step)
{
	struct reading *reading = container_of(sink, struct reading, sink);
	const struct incident *incident = reading->incident;
	s32 wanted = reading->visit == choose ? incident->mark.tid : incident->tid;
	struct stack *stack;

	if (reading->done || clock__time(&flow->clock) < incident->mark.since)
		return;
	stack = stacks__current(reading->stacks, flow);
	if (stack && (wanted < 0 || stack->tid == wanted))
		reading->visit(reading, flow, step, stack);
	if (step__crosses(step))
		stacks__cross(reading->stacks, flow, step);
}

static void on_step(struct sink *sink, const struct flow *flow, const struct step *step, u64 times)
{
	struct reading *reading = container_of(sink, struct reading, sink);

	if (reading->visit == choose)
		totals__add_step(&reading->incident->totals, step, times);
	else if (flow && flow->detail == DETAIL_STEPS)
		take_step(sink, flow, step);
}

static struct slow_call *call_of(struct stack_hooks *hooks, const struct stack *stack)
{
	struct incident *incident = container_of(hooks, struct reading, hooks)->incident;

	return stack->tid == incident->tid ? &incident->call : NULL;
}

static void on_enter(struct stack_hooks *hooks, struct stack *stack, struct frame *frame,
		     enum enter_reason reason)
{
	frame->data = NULL;
	if (call_of(hooks, stack))
		slow_call__enter(call_of(hooks, stack), stack, frame, reason);
}

static void on_leave(struct stack_hooks *hooks, struct stack *stack, struct frame *frame,
		     enum leave_reason reason __maybe_unused)
{
	if (call_of(hooks, stack))
		slow_call__leave(call_of(hooks, stack), stack, frame);
}

static struct sink *new_sink(void *context)
{
	return &((struct reading *)context)->sink;
}

static int read_source(struct reading *reading, struct source *source, enum flow_detail detail,
		       struct stack_hooks *hooks, struct rtit_error *error)
{
	const struct pipeline_options options = { .detail = detail,
						  .new_sink = new_sink,
						  .context = reading };
	struct pipeline *pipeline;
	int more = pipeline__new(&pipeline, source, &options, error);

	if (more)
		return more;
	reading->stacks = stacks__new(hooks, source__machine(source));
	more = reading->stacks ? 1 : 0;
	while (more > 0 && !reading->done)
		more = pipeline__advance(pipeline, -1, error);
	if (reading->visit == choose) {
		pipeline__harvest(pipeline);
		reading->incident->totals.trace_bytes = pipeline__progress(pipeline).decoded;
		totals__add_source(&reading->incident->totals, source);
	}
	if (more >= 0 &&
	    (!reading->stacks || stacks__out_of_memory(reading->stacks) || reading->err))
		more = error__no_memory(error);
	if (reading->stacks)
		stacks__free(reading->stacks);
	map__free(&reading->departures, NULL);
	pipeline__free(pipeline);
	return MIN(more, 0);
}

int incident__read(struct incident *incident, struct source *first, struct source *second,
		   struct rtit_error *error)
{
	const struct trace_config *config = source__config(first);
	struct reading reading = {
		.sink = { .step = on_step, .cross = take_step },
		.hooks = { .enter = on_enter, .leave = on_leave },
		.incident = incident,
		.visit = choose,
	};
	u32 kind;
	int err;

	memset(incident, 0, sizeof(*incident));
	if (!source__mark(first))
		return error__set(
			error, ENODATA,
			"the trace is not a snapshot that a trigger took; read it with 'rtit profile' or 'rtit script'");
	if (config->no_branch || config->no_tnt)
		return error__set(
			error, ENODATA,
			"the trace was taken with %s, so it shows no calls; take it without",
			config->no_branch ? "branch=0" : "notnt");
	incident->mark = *source__mark(first);
	kind = incident->mark.kind;
	err = read_source(&reading, first, DETAIL_CALLS, NULL, error);
	if (err || !reading.chosen)
		return err;
	reading.visit = gather;
	err = read_source(&reading, second, kind == TRIGGER_CRASH ? DETAIL_STEPS : DETAIL_CALLS,
			  kind == TRIGGER_SLOW ? &reading.hooks : NULL, error);
	if (!err && slow_call__finish(&incident->call))
		err = error__no_memory(error);
	return err;
}

void incident__free(struct incident *incident)
{
	totals__free(&incident->totals);
	vec_free(&incident->chain);
	vec_free(&incident->stray.chain);
	slow_call__free(&incident->call);
}

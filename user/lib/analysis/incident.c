// SPDX-License-Identifier: GPL-2.0
/*
 * A trigger fires in the kernel, so the trace shows it as an exit from user mode. The first pass
 * numbers each thread's exits and chooses one, and the second pass stops at that one.
 */
#include <string.h>
#include "analysis/incident.h"

/* A signal finds a thread just after a SYSCALL or an INT3, or else where it was interrupted. */
#define LONGEST_TRAP 2

/* An older stray return is more likely to be a switch between coroutines than the cause. */
#define STRAY_REACH 100000

struct incident_pass {
	struct analysis analysis;
	struct stack_hooks hooks;
	struct incident *incident;
	struct stacks *stacks;
	struct map exits; /* how many each thread has made */
	u64 chosen; /* the number of the exit at which the trigger fired, or 0 */
	bool exact; /* that exit is at the trigger's address */
	struct call_id call;
	struct call_counter counter; /* in the second pass of a slow call */
	bool is_second;
	bool done;
	int err;
};

static bool exits_user_mode(const struct step *step)
{
	return (step->block || step->kind == STEP_INTERRUPT) && !is_kernel_ip(step->from) &&
	       (step->ends || is_kernel_ip(step->to));
}

static u64 count_exit(struct incident_pass *pass, s32 tid)
{
	uintptr_t count = (uintptr_t)map__get(&pass->exits, (u32)tid) + 1;

	if (map__put(&pass->exits, (u32)tid, (void *)count))
		pass->err = -ENOMEM;
	return count;
}

static void choose(struct incident_pass *pass, const struct flow_context *context,
		   const struct step *step, struct stack *stack)
{
	struct incident *incident = pass->incident;
	const struct trigger_mark *mark = &incident->mark;
	bool exact = mark->ip - step->from <= (mark->kind == TRIGGER_CRASH ? LONGEST_TRAP : 0);
	u64 number;

	if (!exits_user_mode(step))
		return;
	number = count_exit(pass, stack->tid);
	/* The trace's clock can be behind, never ahead, so prefer an exit at the right address. */
	if (!(mark->flags & MARK_FROZEN) &&
	    (clock__time(&context->clock) > mark->time || (pass->exact && !exact)))
		return;
	pass->chosen = number;
	pass->exact = exact;
	incident->tid = stack->tid;
	if (mark->kind == TRIGGER_SLOW)
		pass->call = call_id__of(stack, mark);
}

static struct code_location location_at(const struct flow_context *context, u64 ip)
{
	struct code code;

	view__executed_code(context__view(context, ip), ip, &code);
	return (struct code_location){
		code.object, code.object ? object__symbol(code.object, code.address, NULL) : NULL,
		code.address, ip
	};
}

static int copy_chain(struct call_chain *chain, const struct stack *stack, struct code_location top)
{
	chain->len = 0;
	for (u32 i = MAX(stack->depth, 1); i--;) {
		struct code_location *location = vec_push(chain);

		if (!location)
			return -ENOMEM;
		*location = top;
		if (!i)
			break;
		top = (struct code_location){ stack->frames[i - 1].object,
					      stack->frames[i - 1].symbol, stack->frames[i].site,
					      stack->frames[i].call_site };
		/* Omit the kernel's [untraced] frame, which is below that of a signal handler. */
		if (stack->frames[i].kind == FRAME_UNTRACED)
			chain->len--;
	}
	return 0;
}

static void note_branch(struct incident *incident, const struct flow_context *context,
			const struct step *step)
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
		.to = to ? (struct code_location){ to->object, to->symbol, to->address, to->ip } :
			   location_at(context, step->to),
		.times = 1,
		.kind = from->kind,
	};
}

static bool is_stray(const struct flow_context *context, const struct step *step,
		     const struct stack *stack)
{
	const struct frame *top = &stack->frames[stack->depth - 1];

	if (step->block->kind != INSN_RET || step->ends || top->ret == step->to)
		return false;
	return (top->ret && !(top->flags & FRAME_IN_THUNK) && top->kind != FRAME_SIGNAL) ||
	       !location_at(context, step->to).object;
}

static void follow_crash(struct incident_pass *pass, const struct flow_context *context,
			 const struct step *step, const struct stack *stack)
{
	struct stray_return *stray = &pass->incident->stray;

	stray->instructions += step->insns;
	if (step->kind != STEP_BRANCH || is_kernel_ip(step->from) || insn_is_far(step->block->kind))
		return;
	note_branch(pass->incident, context, step);
	if (!stack->depth || !is_stray(context, step, stack))
		return;
	stray->to = location_at(context, step->to);
	stray->instructions = 0;
	pass->err = pass->err ?: copy_chain(&stray->chain, stack, location_at(context, step->from));
}

static void gather(struct incident_pass *pass, const struct flow_context *context,
		   const struct step *step, struct stack *stack)
{
	struct incident *incident = pass->incident;

	if (incident->mark.kind == TRIGGER_CRASH)
		follow_crash(pass, context, step, stack);
	if (!exits_user_mode(step) || count_exit(pass, stack->tid) != pass->chosen)
		return;
	pass->done = true;
	incident->found = true;
	incident->pid = stack->pid;
	memcpy(incident->comm, stack->comm, sizeof(incident->comm));
	if (incident->stray.instructions > STRAY_REACH)
		incident->stray.chain.len = 0;
	if (copy_chain(&incident->chain, stack, location_at(context, step->from)))
		pass->err = -ENOMEM;
	pass->counter.ended = true;
}

/* Each pass looks at the stack as it is before the step. */
static void take_step(struct sink *sink, const struct flow_context *context,
		      const struct step *step)
{
	struct incident_pass *pass = container_of(sink, struct incident_pass, analysis.sink);
	const struct incident *incident = pass->incident;
	s32 wanted = pass->is_second ? incident->tid : incident->mark.tid;
	struct stack *stack;

	if (pass->done || clock__time(&context->clock) < incident->mark.since)
		return;
	stack = stacks__current(pass->stacks, context);
	if (stack && (wanted < 0 || stack->tid == wanted))
		(pass->is_second ? gather : choose)(pass, context, step, stack);
	if (step__is_call_event(step))
		stacks__call_event(pass->stacks, context, step);
}

static void on_step(struct sink *sink, const struct flow_context *context, const struct step *step,
		    u64 times)
{
	struct analysis *analysis = container_of(sink, struct analysis, sink);

	counts__add_step(&analysis->counts, step, times);
	if (analysis->detail == DETAIL_STEPS)
		take_step(sink, context, step);
}

static struct call_counter *counter_of(struct stack_hooks *hooks)
{
	return &container_of(hooks, struct incident_pass, hooks)->counter;
}

static void on_enter(struct stack_hooks *hooks, struct stack *stack, struct frame *frame,
		     enum enter_reason reason)
{
	call_counter__enter(counter_of(hooks), stack, frame, reason);
}

static void on_leave(struct stack_hooks *hooks, struct stack *stack, struct frame *frame,
		     enum leave_reason reason)
{
	call_counter__leave(counter_of(hooks), stack, frame, reason);
}

static void free_pass(struct analysis *analysis)
{
	struct incident_pass *pass = container_of(analysis, struct incident_pass, analysis);

	stacks__free(pass->stacks);
	map__free(&pass->exits, NULL);
	call_counter__free(&pass->counter);
	free(pass);
}

int incident_pass__new(struct incident_pass **result, struct analysis **analysis,
		       struct incident *incident, struct source *source,
		       const struct incident_pass *first, struct rtit_error *error)
{
	static const struct analysis_ops ops = { .free = free_pass };
	const struct trigger_mark *mark = source__mark(source);
	struct incident_pass *pass;
	bool slow;
	int err;

	if (!mark)
		return error__set(
			error, ENODATA,
			"the trace is not a snapshot that a trigger took; read it with 'rtit profile' or 'rtit script'");
	err = analysis__need_branches(source__config(source), error);
	pass = err ? NULL : malloc(sizeof(*pass));
	if (!pass)
		return err ?: error__no_memory(error);
	incident->mark = *mark;
	slow = first && mark->kind == TRIGGER_SLOW;
	*pass = (struct incident_pass){
		.analysis = { &ops,
			      first && mark->kind == TRIGGER_CRASH ? DETAIL_STEPS : DETAIL_CALLS,
			      .sink = { .step = on_step, .call_event = take_step } },
		.hooks = { .enter = on_enter, .leave = on_leave },
		.incident = incident,
		.stacks = stacks__new(slow ? &pass->hooks : NULL, source__machine(source)),
		.chosen = first ? first->chosen : 0,
		.is_second = first,
	};
	if (!pass->stacks ||
	    (slow && call_counter__init(&pass->counter, first->call, incident->tid))) {
		free_pass(&pass->analysis);
		return error__no_memory(error);
	}
	pass->analysis.stacks = pass->stacks;
	*result = pass;
	*analysis = &pass->analysis;
	return 0;
}

bool incident_pass__is_done(const struct incident_pass *pass)
{
	return pass->done;
}

int incident_pass__finish(struct incident_pass *pass)
{
	if (pass->err || stacks__out_of_memory(pass->stacks))
		return -ENOMEM;
	if (!pass->is_second)
		return !!pass->chosen;
	if (pass->incident->mark.kind != TRIGGER_SLOW)
		return 0;
	return call_counter__finish(&pass->counter, &pass->incident->call);
}

void incident__free(struct incident *incident)
{
	totals__free(&incident->totals);
	vec_free(&incident->chain);
	vec_free(&incident->stray.chain);
	profile__free(&incident->call.profile);
}

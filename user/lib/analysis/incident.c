// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include "analysis/incident.h"

struct incident_pass {
	struct analysis analysis;
	struct stack_hooks hooks;
	struct incident *incident;
	struct source *source;
	struct stacks *stacks; /* each one's data is where its thread last went */
	struct cutoff cutoff;
	struct call_counter counter; /* of a slow call */
	struct call_counter typical; /* of another call of that function; zeroed if there is none */
	int err;
};

static struct code_location location_at(const struct flow_context *context, u64 ip)
{
	return view__location(context__view(context, ip), ip);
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

static void follow_crash(struct incident_pass *pass, const struct flow_context *context,
			 const struct step *step, const struct stack *stack)
{
	struct stray_return *stray = &pass->incident->stray;

	stray->instructions += step->insns;
	if (step->kind != STEP_BRANCH || is_kernel_ip(step->from) || insn_is_far(step->block->kind))
		return;
	note_branch(pass->incident, context, step);
	if (!step__is_stray_return(step, context, stack))
		return;
	stray->to = location_at(context, step->to);
	stray->instructions = 0;
	pass->err = pass->err ?:
				call_chain__copy(&stray->chain, stack,
						 location_at(context, step->from));
}

static void note_block(struct incident *incident, const struct block *block, u64 starts)
{
	const struct last_block *last =
		&incident->blocks[(incident->nr_blocks - 1) % INCIDENT_BLOCKS];

	if (block->object == last->object || !object__is_system(block->object))
		incident->blocks[incident->nr_blocks++ % INCIDENT_BLOCKS] =
			(struct last_block){ block->object, block->symbol, block->address, starts };
}

/* A signal that was sent finds the thread at an instruction that has nothing to do with it. */
static void note_fault(struct incident *incident, const struct flow_context *context, u64 ip)
{
	const struct block *block = context__block_at(context, ip);
	u8 bytes[INSN_MAX_SIZE];

	if (incident->mark.kind != TRIGGER_CRASH || incident->mark.code <= 0 || !block)
		return;
	note_block(incident, block, 1);
	incident->fault = location_at(context, ip);
	if (!insn__disassemble(context__mode(context), ip, bytes,
			       insn__fetch(context__view(context, ip), ip, bytes, sizeof(bytes)),
			       incident->instruction, sizeof(incident->instruction)))
		incident->instruction[0] = '\0';
}

static void follow_trigger(struct incident_pass *pass, const struct flow_context *context,
			   const struct step *step, const struct stack *stack)
{
	struct incident *incident = pass->incident;
	struct incident_thread *thread = &incident->thread;

	if (incident->mark.kind == TRIGGER_CRASH)
		follow_crash(pass, context, step, stack);
	if (step->block && pass->analysis.detail == DETAIL_STEPS)
		note_block(incident, step->block, step__starts(step));
	if (!cutoff__is_reached(&pass->cutoff))
		return;
	thread->has_trace = true;
	thread->in_system_call = step->kind == STEP_BRANCH;
	thread->state = (struct task_state){ .pid = stack->pid, .tid = stack->tid };
	memcpy(thread->state.comm, stack->comm, sizeof(stack->comm));
	if (incident->stray.instructions > STRAY_REACH)
		incident->stray.chain.len = 0;
	note_fault(incident, context, step->from);
	pass->err = pass->err ?:
				call_chain__copy(&thread->chain, stack,
						 location_at(context, step->from));
	pass->counter.ended = true;
}

/* Whether @tid is the trigger's thread, and its steps lead up to the trigger. */
static bool is_followed(const struct cutoff *cutoff, s32 tid)
{
	return tid == cutoff->point.tid &&
	       (cutoff->point.exit || (cutoff->mark->tid < 0 && tid > 0));
}

/* It looks at the stack as it is before the step. */
static void take_step(struct sink *sink, const struct flow_context *context,
		      const struct step *step)
{
	struct incident_pass *pass = container_of(sink, struct incident_pass, analysis.sink);
	bool is_own = is_followed(&pass->cutoff, context->task.tid);
	bool is_call_event = step__is_call_event(step);
	struct stack *stack;

	if ((!is_own && !is_call_event) || !cutoff__admits(&pass->cutoff, context, step))
		return;
	stack = stacks__find(pass->stacks, context->task.tid);
	if (!stack || !step->block)
		stack = stacks__current(pass->stacks, context);
	if (stack && is_own)
		follow_trigger(pass, context, step, stack);
	if (is_call_event)
		stacks__call_event(pass->stacks, context, step);
	if (stack && step->to)
		stack->data = (void *)(uintptr_t)step->to;
}

static void on_step(struct sink *sink, const struct flow_context *context, const struct step *step,
		    u64 times __maybe_unused)
{
	if (container_of(sink, struct analysis, sink)->detail == DETAIL_STEPS)
		take_step(sink, context, step);
}

static void on_enter(struct stack_hooks *hooks, struct stack *stack, struct frame *frame,
		     enum enter_reason reason)
{
	struct incident_pass *pass = container_of(hooks, struct incident_pass, hooks);

	frame->data = NULL;
	if (pass->incident->other_calls)
		call_counter__enter(&pass->typical, stack, frame, reason);
	if (!frame->data)
		call_counter__enter(&pass->counter, stack, frame, reason);
}

static void on_leave(struct stack_hooks *hooks, struct stack *stack, struct frame *frame,
		     enum leave_reason reason)
{
	struct incident_pass *pass = container_of(hooks, struct incident_pass, hooks);

	call_counter__leave(&pass->typical, stack, frame, reason);
	call_counter__leave(&pass->counter, stack, frame, reason);
}

static void free_pass(struct analysis *analysis)
{
	struct incident_pass *pass = container_of(analysis, struct incident_pass, analysis);

	stacks__free(pass->stacks);
	call_counter__free(&pass->counter);
	call_counter__free(&pass->typical);
	free(pass);
}

int incident_pass__new(struct incident_pass **result, struct analysis **analysis,
		       struct incident *incident, struct source *source,
		       const struct trigger_point *point, struct rtit_error *error)
{
	static const struct analysis_ops ops = { .free = free_pass };
	const struct trigger_mark *mark = source__mark(source);
	struct incident_pass *pass = malloc(sizeof(*pass));
	bool slow = mark->kind == TRIGGER_SLOW;
	bool needs_steps = !slow && mark->kind != TRIGGER_CALL && mark->kind != TRIGGER_USDT;

	if (!pass)
		return error__no_memory(error);
	incident->mark = *mark;
	incident->other_calls = point->other_calls;
	incident->recorded = machine__recording_time(source__machine(source));
	machine__keep_history(source__machine(source));
	*pass = (struct incident_pass){
		.analysis = { &ops, needs_steps ? DETAIL_STEPS : DETAIL_CALLS,
			      .sink = { .step = on_step, .call_event = take_step } },
		.hooks = { .enter = on_enter, .leave = on_leave },
		.incident = incident,
		.source = source,
		.stacks = stacks__new(slow ? &pass->hooks : NULL, source__machine(source)),
		.cutoff = { mark, *point, 0 },
	};
	if (!pass->stacks ||
	    (slow && call_counter__init(&pass->counter, point->call, point->tid)) ||
	    (point->other_calls && call_counter__init(&pass->typical, point->typical, -1))) {
		free_pass(&pass->analysis);
		return error__no_memory(error);
	}
	pass->analysis.stacks = pass->stacks;
	*result = pass;
	*analysis = &pass->analysis;
	return 0;
}

/* Of a thread's notes, a later one is only there if the earlier has no frames. */
static int index_notes(const struct stack_notes *notes, struct map *by_tid)
{
	int err = 0;

	for (size_t i = 0; !err && notes && i < notes->len; i++)
		err = map__put(by_tid, (u32)notes->items[i]->tid, notes->items[i]);
	return err;
}

/* The unwinding when rtit attaches ends just before the snapshot's sideband begins. */
static bool is_still_blocked(const struct incident_thread *thread, const struct stack_note *real,
			     const struct trigger_mark *mark)
{
	if (thread->state.state != STATE_BLOCKED || !(real->flags & STACK_WAS_BLOCKED) ||
	    !thread->chain.same_place)
		return false;
	return real->time >= mark->time || (!thread->has_trace && thread->state.at_least &&
					    real->time + NS_PER_S > mark->since);
}

static int describe_thread(const struct incident_pass *pass, struct incident_thread *thread,
			   const struct stack_note *real)
{
	const struct stack *stack = stacks__find(pass->stacks, thread->state.tid);
	const struct machine *machine = source__machine(pass->source);
	const struct trigger_mark *mark = &pass->incident->mark;
	struct view view, kernel;
	int err = 0;

	machine__user_view(machine, thread->state.pid, mark->time, &view);
	machine__kernel_view(machine, mark->time, &kernel);
	/* It may have old trace on one CPU, and none of its later run on a busier one. */
	if (!thread->has_trace && stack && stack->depth &&
	    machine__overwritten(machine, stack->tid) <= stack->time) {
		const struct frame *top = &stack->frames[stack->depth - 1];
		u64 ip = (uintptr_t)stack->data;

		thread->has_trace = true;
		thread->in_system_call = top->kind == FRAME_UNTRACED && top->ret > top->call_site;
		err = call_chain__copy(&thread->chain, stack,
				       view__location(is_kernel_ip(ip) ? &kernel : &view, ip));
	}
	/* With no switch and no trace, it has not run since the snapshot begins. */
	if (thread->state.state == STATE_UNKNOWN && !thread->has_trace && real &&
	    (real->flags & STACK_WAS_BLOCKED)) {
		thread->state.state = STATE_BLOCKED;
		thread->state.since = mark->since;
		thread->state.at_least = true;
	}
	err = err ?: call_chain__extend(&thread->chain, real, &view);
	thread->chain.is_certain = real && ((real->flags & STACK_AT_TRIGGER) ||
					    is_still_blocked(thread, real, mark));
	return err;
}

/* Those of the trigger's process, and any other whose stack is stored. */
static int add_threads(struct incident_pass *pass, const struct task_states *states,
		       const struct map *notes)
{
	struct incident *incident = pass->incident;
	const struct trigger_point *point = &pass->cutoff.point;
	struct incident_thread *own = &incident->thread;
	int err = 0;

	if (!own->has_trace && point->tid >= 0)
		own->state = (struct task_state){ .pid = point->pid, .tid = point->tid };
	vec_for_each(state, states) {
		const struct stack_note *real = map__get(notes, (u32)state->tid);
		struct incident_thread *thread;

		if (state->tid == own->state.tid)
			own->state = *state;
		if (err || state->tid == own->state.tid || (state->pid != own->state.pid && !real))
			continue;
		thread = vec_push(&incident->others);
		if (!thread)
			return -ENOMEM;
		thread->state = *state;
		err = describe_thread(pass, thread, real);
	}
	return err ?: describe_thread(pass, own, map__get(notes, (u32)own->state.tid));
}

int incident_pass__finish(struct incident_pass *pass)
{
	struct incident *incident = pass->incident;
	struct task_states states = {};
	struct map notes = {};
	int err = pass->err ?: stacks__out_of_memory(pass->stacks) ? -ENOMEM : 0;

	err = err   ?:
		      machine__task_states(source__machine(pass->source), incident->mark.since,
					   incident->mark.time, &states);
	err = err ?: index_notes(source__stacks(pass->source), &notes);
	err = err ?: add_threads(pass, &states, &notes);
	map__free(&notes, NULL);
	vec_free(&states);
	if (err || incident->mark.kind != TRIGGER_SLOW)
		return err;
	err = call_counter__finish(&pass->counter, &incident->call);
	if (err || !incident->other_calls)
		return err;
	return call_counter__finish(&pass->typical, &incident->typical) ?:
		       slow_call__compare(&incident->call, &incident->typical,
					  &incident->difference);
}

void incident__free(struct incident *incident)
{
	totals__free(&incident->totals);
	vec_free(&incident->thread.chain);
	vec_for_each(thread, &incident->others)
		vec_free(&thread->chain);
	vec_free(&incident->others);
	vec_free(&incident->stray.chain);
	profile__free(&incident->call.profile);
	profile__free(&incident->typical.profile);
}

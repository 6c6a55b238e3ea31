// SPDX-License-Identifier: GPL-2.0
#include "analysis/call_chain.h"
#include "gdb/target.h"

static u64 last_ip(const struct thread_window *window)
{
	const struct window_block *last = &window->blocks.items[window->blocks.len - 1];

	return last->ip + (BLOCK_SPAN - 1 - __builtin_clzll(last->starts));
}

/*
 * gdb takes the target of any return for the caller, even in earlier stacks. So the trace ends at
 * a stray return if nothing ran after it. Otherwise gdb is told of a gap after it.
 */
static struct gdb_thread thread_of(const struct thread_window *window, bool went_to_null)
{
	struct gdb_thread thread = { .tid = MAX(window->tid, 1), .window = window };

	memcpy(thread.comm, window->comm, sizeof(thread.comm));
	thread.pc_is_traced = (!window->next_ip && !went_to_null) || window->since_stray == 1;
	thread.pc = thread.pc_is_traced ? last_ip(window) : window->next_ip;
	if (window->since_stray > 1 &&
	    window->since_stray <= MIN(window->instructions, STRAY_REACH))
		thread.stray = window->instructions - (window->since_stray - 1);
	return thread;
}

int gdb_target__init(struct gdb_target *target, const struct window *window,
		     const struct trigger_mark *mark)
{
	int err = 0;

	*target = (struct gdb_target){
		.pid = MAX(window->threads.items[0]->pid, 1),
		.signal = window->at_trigger && mark->kind == TRIGGER_CRASH ? mark->signal : 0,
		.is_64bit = window->mode == MODE_64,
		.view = window->view,
	};
	vec_for_each(thread, &window->threads)
		err = err   ?:
			      vec_add(&target->threads,
				      thread_of(*thread, thread == window->threads.items &&
								 target->signal && !mark->ip));
	return err;
}

static struct gdb_thread *find_thread(const struct gdb_target *target, s32 tid)
{
	vec_for_each(thread, &target->threads)
		if (thread->tid == tid)
			return thread;
	return NULL;
}

static bool take_registers(struct gdb_target *target, struct gdb_thread *thread,
			   const struct core_thread *dumped)
{
	u64 ip = thread->window->next_ip;

	if (thread->window->interruption)
		return false;
	if (dumped->regs.rip == ip) {
		thread->core = dumped;
	} else if (thread == target->threads.items && target->signal &&
		   core_dump__find_interrupted(target->core, dumped, ip, &target->interrupted)) {
		thread->core = &target->interrupted;
		thread->from_signal_frame = true;
	}
	return thread->core;
}

int gdb_target__add_core(struct gdb_target *target, const struct core_dump *core,
			 struct rtit_error *error)
{
	struct gdb_thread *first = target->threads.items;
	/* A core dump has the IDs of the process's own PID namespace. */
	bool same_ids = false;

	if (!target->is_64bit || core->entry_point != target->entry_point)
		return error__set(
			error, EINVAL,
			"the core dump is of another process than the trace: its program is at another address");
	target->core = core;
	vec_for_each(dumped, &core->threads)
		same_ids |= !!find_thread(target, dumped->tid);
	if (!same_ids) {
		if (!target->signal || !take_registers(target, first, core->threads.items))
			return error__set(
				error, EINVAL,
				"the core dump is of another run: its thread %d is not in the trace",
				core->threads.items->tid);
		return 0;
	}
	vec_for_each(dumped, &core->threads) {
		struct gdb_thread *thread = find_thread(target, dumped->tid);

		if (thread && thread->window)
			take_registers(target, thread, dumped);
		if (thread || dumped->tid <= 0 || target->threads.len >= WINDOW_MAX_THREADS)
			continue;
		thread = vec_push(&target->threads);
		if (!thread)
			return error__no_memory(error);
		*thread = (struct gdb_thread){ dumped->tid, .core = dumped };
	}
	return 0;
}

u64 gdb_thread__instructions(const struct gdb_thread *thread)
{
	return thread->window ?
		       thread->window->instructions + !thread->pc_is_traced + !!thread->stray :
		       0;
}

void gdb_target__free(struct gdb_target *target)
{
	vec_for_each(library, &target->libraries)
		free(library->path);
	vec_free(&target->libraries);
	vec_free(&target->threads);
}

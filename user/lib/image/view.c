// SPDX-License-Identifier: GPL-2.0
/* The machine's query functions, for the decoder. */
#include "image/elffile.h"
#include "image/space.h"

void machine__task_on_cpu(const struct machine *machine, s32 cpu, u64 time, struct task *task)
{
	tasks__on_cpu((struct tasks *)&machine->tasks, cpu, time, task);
}

void machine__task(const struct machine *machine, s32 tid, u64 time, struct task *task)
{
	tasks__thread((struct tasks *)&machine->tasks, tid, time, task);
}

static void view_space(const struct space *space, u64 time, struct view *view)
{
	const struct version *mapped = history__at(&space->history, time), *compiled;
	const struct jit *jit = space__jit(space, time);
	size_t next_jit = sorted_vec_rank(&space->jits, time);

	*view = (struct view){ .time = time, .until = TIME_NEVER };
	if (!mapped)
		return;
	view->space = space;
	view->id = mapped->id;
	view->has_trampoline = space->has_trampoline;
	view->until = history__until(&space->history, mapped);
	if (next_jit < space->jits.len)
		view->until = MIN(view->until, space->jits.items[next_jit].time);
	if (!jit)
		return;
	/* Each id is in force from its own start up to the next change of either history. */
	compiled = history__at(&jit->history, time);
	if (compiled->since >= mapped->since)
		view->id = compiled->id;
	view->until = MIN(view->until, history__until(&jit->history, compiled));
}

static const struct space *space_of(const struct machine *machine, s32 pid)
{
	const struct space *space = map__get(&machine->spaces, (u32)pid);

	return space && space->history.versions.len ? space : &machine->unknown_space;
}

void machine__user_view(const struct machine *machine, s32 pid, u64 time, struct view *view)
{
	view_space(space_of(machine, pid), time, view);
}

void machine__kernel_view(const struct machine *machine, u64 time, struct view *view)
{
	view_space(&machine->kernel_space, time, view);
}

bool machine__next_view(const struct machine *machine, size_t *cursor, struct view *view)
{
	size_t among_threads = *cursor - 1;
	s32 pid;

	if (!*cursor) {
		*cursor = 1;
		machine__kernel_view(machine, TIME_NEVER, view);
		return true;
	}
	pid = tasks__next_alive(&machine->tasks, &among_threads);
	*cursor = among_threads + 1;
	machine__user_view(machine, pid, TIME_NEVER, view);
	return pid >= 0;
}

const struct object *machine__next_object(const struct machine *machine, size_t *cursor)
{
	return *cursor < machine->objects.all.len ? machine->objects.all.items[(*cursor)++] : NULL;
}

u64 machine__mapped_after(const struct machine *machine, s32 pid, u64 ip, u64 time)
{
	const struct history *history = &space_of(machine, pid)->history;
	const struct version *version = history__at(history, time);

	if (version)
		version = history__next_with(history, version, ip);
	return version ? version->time : TIME_NEVER;
}

int machine__task_states(const struct machine *machine, u64 since, u64 time,
			 struct task_states *states)
{
	return tasks__states((struct tasks *)&machine->tasks, since, time, states);
}

u64 machine__overwritten(const struct machine *machine, s32 tid)
{
	return (uintptr_t)map__get(&machine->tasks.overwritten, (u32)tid);
}

bool view__next_mapping(const struct view *view, u64 address, struct mapping *mapping)
{
	const struct range *range =
		view->space ? ranges__from(history__at(&view->space->history, view->time)->ranges,
					   address) :
			      NULL;

	if (range)
		*mapping = (struct mapping){ range->start, range->end, range->start + range->bias,
					     range->object };
	return range;
}

const struct object *view__program(const struct view *view)
{
	return view->space ? view->space->program : NULL;
}

int mapping__open(const struct mapping *mapping, u64 *bias)
{
	int fd = object__open(mapping->object, NULL);
	struct extents segments = {};
	bool found = false;

	if (fd < 0)
		return fd;
	elffile__segments(fd, &segments);
	vec_for_each(segment, &segments) {
		if (!segment->executable || segment->offset + segment->size <= mapping->offset ||
		    segment->offset >= mapping->offset + (mapping->end - mapping->start))
			continue;
		*bias = mapping->start - mapping->offset + segment->offset - segment->address;
		found = true;
	}
	vec_free(&segments);
	if (!found)
		io__close(&fd);
	return found ? fd : -ENOEXEC;
}

static void process_code(const struct space *space, u64 time, u64 ip, struct code *code)
{
	const struct range *range = ranges__find(history__at(&space->history, time)->ranges, ip);
	const struct jit *jit = space__jit(space, time);
	struct object *dump = jit__object(jit);

	if (range)
		range__code(range, ip, code);
	if (code->bytes || !jit || jit__code(jit, time, ip, code))
		return;
	/*
	 * Report the jitdump file's problem, instead of advising the user to write a jitdump file.
	 */
	if (dump && object__problem(dump) && range && range->object == space->anonymous)
		range__code(&(struct range){ range->start, range->end, BIT(63), dump, NULL }, ip,
			    code);
}

void view__code(const struct view *view, u64 ip, struct code *code)
{
	const struct space *space = view->space;
	const struct range *common;

	*code = (struct code){};
	if (!space)
		return;
	common = ranges__from(space->machine->common, ip);
	if (common && common->start <= ip) {
		range__code(common, ip, code);
		return;
	}
	if (space == &space->machine->kernel_space)
		kernel__code(space->machine->kernel, view->time, ip, code);
	else
		process_code(space, view->time, ip, code);
	if (common)
		code->size = MIN(code->size, common->start - ip);
}

void view__executed_code(const struct view *view, u64 ip, struct code *code)
{
	struct view last = *view;

	view__code(view, ip, code);
	if (code->object || view->until <= view->time)
		return;
	last.time = view->until - 1;
	view__code(&last, ip, code);
}

bool view__filtered_out(const struct view *view, u64 ip)
{
	const struct space *space = view->space;
	const struct range *range;

	if (!space || !space->machine->filters.len)
		return false;
	range = ranges__find(history__at(&space->history, view->time)->ranges, ip);
	vec_for_each(filter, &space->machine->filters) {
		/* A file in a chroot or container has another directory in the mmap records. */
		if (filter->path &&
		    (!range || strcmp(basename(filter->path), basename(range->object->name)) != 0))
			continue;
		if (ip + (filter->path ? range->bias : 0) - filter->start < filter->size)
			return false;
	}
	return true;
}

u64 machine__kernel_symbol(const struct machine *machine, const char *name)
{
	return kernel__address(machine->kernel, name);
}

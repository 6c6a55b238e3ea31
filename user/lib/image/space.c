// SPDX-License-Identifier: GPL-2.0
/* How mappings, forks and execs change the address spaces of processes. */
#include "image/jit_advice.h"
#include "image/perfmap.h"
#include "image/space.h"

struct jit *space__jit(const struct space *space, u64 time)
{
	size_t rank = sorted_vec_rank(&space->jits, time);

	return rank ? space->jits.items[rank - 1].jit : NULL;
}

int space__read_jit(struct space *space)
{
	struct machine *machine = space->machine;
	struct jit *jit = space__jit(space, TIME_NEVER);
	const struct version *mapped, *compiled;
	bool live = machine->files.finder.live;
	u32 id;
	int err;

	if (!jit)
		return 0;
	id = history__last(&jit->history)->id;
	err = jit__read(jit, &machine->clock, live);
	/*
	 * A view takes its id from the history that changed last. If JIT code was replaced before
	 * the last mapping change, the mappings' id has been used with the old code, so force a new
	 * id.
	 */
	mapped = history__last(&space->history);
	compiled = history__last(&jit->history);
	if (!err && live && compiled->id != id && mapped && mapped->since > compiled->since)
		err = history__change(&jit->history, MAX(mapped->since, compiled->time),
				      CHANGE_PATCH, &(struct range){});
	return err;
}

/* Takes over @jit, which may be NULL. */
static int set_jit(struct space *space, u64 time, struct jit *jit)
{
	struct jit_period *period;

	if (!jit && !space->jits.len)
		return 0;
	period = sorted_vec_insert(&space->jits, time);
	if (!period) {
		jit__free(jit);
		return -ENOMEM;
	}
	period->jit = jit;
	/* The mappings no longer tell all of its code. */
	space->history.first_reusable = 0;
	return 0;
}

static void drop_anonymous(struct space *space)
{
	if (space->anonymous)
		space->anonymous->users--;
	space->anonymous = NULL;
}

/* The mappings of a running process come by address, so the runtime's may be the last. */
static void update_jit_advice(const struct space *space, u64 time)
{
	const char *advice = space__jit(space, time) ? jit_advice__not_in_dump : space->jit_advice;

	if (space->anonymous && advice)
		perfmap__set_advice(space->anonymous, advice);
}

/* A new process or a new program: a copy of @origin, or empty. */
static int restart(struct space *space, u64 time, struct space *origin)
{
	const struct jit *inherited;
	struct jit *jit = NULL;

	if (space__read_jit(space) || (origin && space__read_jit(origin)))
		return -ENOMEM;
	inherited = origin ? space__jit(origin, time) : NULL;
	if (inherited) {
		jit = jit__new(&space->machine->last_id, time, inherited);
		if (!jit)
			return -ENOMEM;
	}
	drop_anonymous(space);
	space->program = origin ? origin->program : NULL;
	space->jit_advice = origin ? origin->jit_advice : NULL;
	space->has_trampoline |= origin && origin->has_trampoline;
	if (set_jit(space, time, jit))
		return -ENOMEM;
	return history__reset(&space->history, time,
			      origin ? history__at(&origin->history, time) : NULL, !jit);
}

static int follow_jit(struct space *space)
{
	struct machine *machine = space->machine;

	if (!machine->files.finder.live || space->jitting)
		return 0;
	if (!vec_push(&machine->jitting))
		return -ENOMEM;
	machine->jitting.items[machine->jitting.len - 1] = space;
	space->jitting = true;
	return 0;
}

static int announce_jit(struct space *space, const struct sideband *event)
{
	struct machine *machine = space->machine;
	const struct jit *before = space__jit(space, event->time);
	const struct object *known = jit__object(before);
	struct jit *jit;

	if (known && !strcmp(known->name, event->mmap.path))
		return 0;
	if (space__read_jit(space) ||
	    (!space->history.versions.len && history__reset(&space->history, 0, NULL, false)))
		return -ENOMEM;
	jit = jit__new(&machine->last_id, event->time, before);
	if (!jit || set_jit(space, event->time, jit) ||
	    jit__open(jit, &machine->objects, &machine->files.finder, event, space->parent))
		return -ENOMEM;
	update_jit_advice(space, event->time);
	return jit__read(jit, &machine->clock, machine->files.finder.live) ?: follow_jit(space);
}

/*
 * The kernel writes no record when code becomes writable but not executable, only when it becomes
 * executable again. That looks like a mapping of what @old already has. So does a library that is
 * loaded again at the same address, but that is all of it, and is never the program.
 */
static bool was_made_writable(const struct space *space, const struct version *now,
			      const struct range *old, const struct range *range)
{
	bool inside = old->start <= range->start && range->end <= old->end;
	bool whole = old->start == range->start && old->end == range->end;
	/* Two events of one thread each write a record. */
	bool duplicate = now->change == CHANGE_MAP && now->range.start == range->start;

	return inside && (!whole || (old->object == space->program && !duplicate));
}

/* Mark the objects whose code is put in doubt by @event, which is about to map @range. */
static void note_doubts(const struct space *space, const struct sideband *event,
			const struct range *range)
{
	const struct version *now = history__at(&space->history, event->time);
	bool is_file = range->object->name[0] == '/' && range->object != space->anonymous;

	if (is_file && event->mmap.writable)
		range->object->doubts |= DOUBT_WRITABLE;
	if (!now || !event->time)
		return;
	for (const struct range *old = ranges__from(now->ranges, range->start);
	     old && old->start < range->end; old = ranges__from(now->ranges, old->end)) {
		if (old->object == range->object && old->bias == range->bias) {
			if (is_file && was_made_writable(space, now, old, range))
				range->object->doubts |= DOUBT_WRITABLE;
		} else if (old->object != space->anonymous) {
			old->object->doubts |= DOUBT_REPLACED;
			range->object->doubts |= is_file ? DOUBT_REPLACED : 0;
		}
	}
}

static int map_code(struct space *space, const struct sideband *event, const struct build_id *id)
{
	struct machine *machine = space->machine;
	struct range range = { .start = event->mmap.start };
	const struct file_id file = file_id__of(event, id);

	range.end = range.start + MIN(event->mmap.size, UINT64_MAX - range.start);
	if (perfmap__is_anonymous(file.path)) {
		if (!space->anonymous) {
			space->anonymous = perfmap__new(&machine->objects, &machine->files.finder,
							space->pid);
			if (!space->anonymous)
				return -ENOMEM;
			space->anonymous->users++;
		}
		range.object = space->anonymous;
	} else {
		range.bias = (file.vdso_bits ? 0 : event->mmap.offset) - range.start;
		range.object = files__get(&machine->files, &file,
					  &(struct mapper){ space->pid, space->parent, range.start,
							    range.end });
		if (!range.object)
			return -ENOMEM;
		space->program = space->program ?: range.object;
		space->jit_advice = space->jit_advice ?: jit_advice__for_runtime(file.path);
	}
	update_jit_advice(space, event->time);
	space->has_trampoline |= is_uprobe_trampoline(file.path);
	note_doubts(space, event, &range);
	return history__change(&space->history, event->time, CHANGE_MAP, &range);
}

static struct space *find_space(struct machine *machine, s32 pid)
{
	struct space *space = map__get(&machine->spaces, (u32)pid);

	if (space)
		return space;
	space = calloc(1, sizeof(*space));
	if (!space || map__put(&machine->spaces, (u32)pid, space)) {
		free(space);
		return NULL;
	}
	space->machine = machine;
	space->pid = pid;
	space->parent = -1;
	space->history.last_id = &machine->last_id;
	space->history.first_reusable = 1;
	return space;
}

int spaces__apply(struct machine *machine, const struct sideband *event,
		  const struct build_id *build_id)
{
	struct space *space = find_space(machine, event->pid);

	if (!space)
		return -ENOMEM;
	if (event->kind == SIDEBAND_COMM)
		return restart(space, event->time, NULL);
	if (event->kind == SIDEBAND_FORK) {
		space->parent = event->parent.pid;
		if (event->parent.synthesized)
			return 0;
		return restart(space, event->time, map__get(&machine->spaces, (u32)space->parent));
	}
	if (jit__is_announcement(event->mmap.path))
		return announce_jit(space, event);
	/*
	 * Ignore a non-executable mapping. Code that it replaces cannot run without another record.
	 */
	if (!event->mmap.executable || !event->mmap.size)
		return 0;
	return map_code(space, event, build_id);
}

static void release_period(void *period)
{
	jit__free(((struct jit_period *)period)->jit);
}

void space__forget(struct space *space, u64 time)
{
	history__forget(&space->history, time);
	sorted_vec_forget(&space->jits, time, release_period);
	vec_for_each(period, &space->jits)
		if (period->jit)
			history__forget(&period->jit->history, time);
}

void space__free(void *pointer)
{
	struct space *space = pointer;

	vec_for_each(period, &space->jits)
		release_period(period);
	vec_free(&space->jits);
	history__free(&space->history);
	drop_anonymous(space);
	free(space);
}

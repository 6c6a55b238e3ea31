// SPDX-License-Identifier: GPL-2.0
#include <elf.h>
#include <search.h>
#include <stdio.h>
#include <sys/utsname.h>
#include "image/io.h"
#include "image/pins.h"
#include "image/space.h"

/* How many threads, spaces and objects a call of machine__forget() may visit, on average. */
#define SWEEP_ALLOWANCE 256

struct expectation {
	const char *path;
	struct build_id id;
	char storage[];
};

struct machine *machine__new(const struct machine_options *options)
{
	struct machine *machine = calloc(1, sizeof(*machine));
	struct finder *finder;

	if (!machine)
		return NULL;
	pthread_mutex_init(&machine->tasks.lock, NULL);
	machine->kernel_space.machine = machine;
	machine->kernel_space.history.last_id = &machine->last_id;
	machine->unknown_space = machine->kernel_space;
	machine->files.objects = &machine->objects;
	finder = &machine->files.finder;
	finder->live = options && options->live;
	finder->pins = options ? options->pins : NULL;
	finder->symfs = strdup(options && options->symfs ? options->symfs : "");
	machine->kernel = kernel__new(&machine->objects, finder, &machine->kernel_space.history);
	if (!finder->symfs || !machine->kernel) {
		machine__free(machine);
		return NULL;
	}
	return machine;
}

void machine__free(struct machine *machine)
{
	if (!machine)
		return;
	if (machine->owns_pins)
		pins__free(machine->files.finder.pins);
	map__free(&machine->spaces, space__free);
	vec_free(&machine->jitting);
	vec_for_each(filter, &machine->filters)
		free(filter->path);
	vec_free(&machine->filters);
	history__free(&machine->kernel_space.history);
	history__free(&machine->unknown_space.history);
	ranges__put(machine->common);
	objects__free(&machine->objects);
	tasks__free(&machine->tasks);
	tdestroy(machine->build_ids, free);
	free(machine->files.finder.vdso[0].bytes);
	free(machine->files.finder.vdso[1].bytes);
	free(machine->files.finder.symfs);
	free(machine->files.finder.directory);
	free(machine);
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp(((const struct expectation *)a)->path, ((const struct expectation *)b)->path);
}

int machine__expect_build_id(struct machine *machine, const char *path, const struct build_id *id)
{
	size_t size = strlen(path) + 1;
	struct expectation *expectation = malloc(sizeof(*expectation) + size), **slot;

	if (!expectation)
		return -ENOMEM;
	expectation->path = memcpy(expectation->storage, path, size);
	expectation->id = *id;
	slot = tsearch(expectation, &machine->build_ids, compare_paths);
	if (!slot || *slot != expectation)
		free(expectation);
	return slot ? 0 : -ENOMEM;
}

static const struct build_id *build_id_of(const struct machine *machine,
					  const struct sideband *event)
{
	struct expectation key = { .path = event->mmap.path }, **found;

	if (event->mmap.build_id.size)
		return &event->mmap.build_id;
	if (!strncmp(key.path, KERNEL_NAME, strlen(KERNEL_NAME)))
		key.path = KERNEL_NAME;
	else if (!strcmp(key.path, "[vdso]") && !(event->mmap.start >> 32))
		key.path = "[vdso32]";
	found = tfind(&key, &machine->build_ids, compare_paths);
	return found ? &(*found)->id : &event->mmap.build_id;
}

static int apply(struct machine *machine, const struct sideband *event)
{
	const struct build_id *id = NULL;
	bool changes_space;

	switch (event->kind) {
	case SIDEBAND_TEXT_POKE:
	case SIDEBAND_KSYMBOL:
		return kernel__apply(machine->kernel, event, NULL);
	case SIDEBAND_MMAP:
		id = build_id_of(machine, event);
		if (event->mmap.kernel)
			return kernel__apply(machine->kernel, event, id);
		changes_space = true;
		break;
	case SIDEBAND_COMM:
		changes_space = event->comm.exec;
		break;
	case SIDEBAND_FORK:
		changes_space = event->pid != event->parent.pid && event->pid == event->tid;
		break;
	default:
		changes_space = false;
	}
	if (tasks__apply(&machine->tasks, event))
		return -ENOMEM;
	return changes_space ? spaces__apply(machine, event, id) : 0;
}

int machine__apply(struct machine *machine, const struct sideband *event, struct rtit_error *error)
{
	machine->credit++;
	return apply(machine, event) ? error__no_memory(error) : 0;
}

bool machine__next_hold(const struct machine *machine, s32 tid, u64 time, struct hold *hold)
{
	return tasks__next_hold(&machine->tasks, tid, time, hold);
}

int machine__pin_files(struct machine *machine)
{
	machine->owns_pins = true;
	machine->files.finder.pins = pins__new(machine->files.finder.symfs);
	return machine->files.finder.pins ? 0 : -ENOMEM;
}

void machine__pin_early(struct machine *machine, const struct sideband *event)
{
	pins__note(machine->files.finder.pins, event);
}

void machine__unpin_files(struct machine *machine, u64 time)
{
	pins__expire(machine->files.finder.pins, time);
}

void machine__set_clock(struct machine *machine, const struct tsc_conversion *tsc,
			s64 monotonic_offset)
{
	machine->clock.tsc = *tsc;
	machine->clock.monotonic_offset = machine->files.finder.live ? host__monotonic_offset(tsc) :
								       monotonic_offset;
}

int machine__refresh(struct machine *machine, struct rtit_error *error)
{
	/* NTP steers CLOCK_MONOTONIC, so it drifts from perf's clock. */
	if (machine->jitting.len)
		machine->clock.monotonic_offset = host__monotonic_offset(&machine->clock.tsc);
	vec_for_each(space, &machine->jitting)
		if (space__read_jit(*space))
			return error__no_memory(error);
	return objects__refresh(&machine->objects) ? error__no_memory(error) : 0;
}

static void keep_space(void *machine, s32 pid)
{
	struct space *space = map__get(&((struct machine *)machine)->spaces, (u32)pid);

	if (space)
		space->in_use = true;
}

/* A process lives as long as any of its threads. */
static void sweep_spaces(struct machine *machine, u64 time)
{
	VEC(s32) dead = {};
	struct space *space;
	size_t kept = 0;

	tasks__forget(&machine->tasks, time, keep_space, machine);
	vec_for_each(it, &machine->jitting) {
		(*it)->jitting = (*it)->in_use;
		if ((*it)->jitting)
			machine->jitting.items[kept++] = *it;
	}
	machine->jitting.len = kept;

	for (size_t cursor = 0; (space = map__next(&machine->spaces, &cursor));) {
		if (!space->in_use && vec_push(&dead))
			dead.items[dead.len - 1] = space->pid;
		else
			space__forget(space, time);
		space->in_use = false;
	}
	vec_for_each(pid, &dead)
		space__free(map__remove(&machine->spaces, (u32)*pid));
	vec_free(&dead);
}

void machine__forget(struct machine *machine, u64 time)
{
	machine->credit += SWEEP_ALLOWANCE;
	if (machine->keeps_history || machine->credit < machine->tasks.threads.len +
								machine->spaces.len +
								machine->objects.all.len)
		return;
	machine->credit = 0;
	sweep_spaces(machine, time);
	history__forget(&machine->kernel_space.history, time);
	objects__sweep(&machine->objects);
}

void machine__keep_history(struct machine *machine)
{
	machine->keeps_history = true;
}

void machine__find_files(struct machine *machine, bool debug)
{
	vec_for_each(it, &machine->objects.all) {
		struct object *object = *it;
		int fd = debug ? object__open(object, ".debug_line") : -1;

		io__close(&fd);
		object__symbol(object, 0, NULL);
		if (object->ops->code)
			object->ops->code(object, &(struct code){ .object = object });
		if (object->ops->rest)
			object->ops->rest(object);
	}
}

static int common_code_added(struct machine *machine, struct rtit_error *error)
{
	return history__reset(&machine->unknown_space.history, 0, NULL, false) ?
		       error__no_memory(error) :
		       0;
}

int machine__add_raw(struct machine *machine, const char *path, u64 from, u64 to, u64 base,
		     struct rtit_error *error)
{
	return files__add_raw(&machine->files, path, from, to, base, &machine->common, error) ?:
		       common_code_added(machine, error);
}

int machine__add_elf(struct machine *machine, const char *path, const u64 *base,
		     struct rtit_error *error)
{
	return files__add_elf(&machine->files, path, base, &machine->common, error) ?:
		       common_code_added(machine, error);
}

int machine__add_bytes(struct machine *machine, const char *name, const void *bytes, size_t size,
		       u64 base, struct rtit_error *error)
{
	static const struct object_ops no_ops;
	const struct range range = {
		.start = base,
		.end = base + size,
		.object = objects__add(&machine->objects, sizeof(struct object), &no_ops, name),
		.blob = blob__new(base, bytes, size),
	};
	bool added = range.object && range.blob && !ranges__insert(&machine->common, &range);

	blob__put(range.blob);
	return added ? common_code_added(machine, error) : error__no_memory(error);
}

int machine__add_vdso(struct machine *machine, const void *image, size_t size)
{
	struct vdso_image *vdso;
	void *copy;

	if (size < EI_NIDENT || memcmp(image, ELFMAG, SELFMAG) != 0)
		return -ENOEXEC;
	copy = malloc(size);
	if (!copy)
		return -ENOMEM;
	vdso = &machine->files.finder.vdso[((const u8 *)image)[EI_CLASS] == ELFCLASS64];
	free(vdso->bytes);
	vdso->bytes = memcpy(copy, image, size);
	vdso->size = size;
	return 0;
}

void machine__set_recording_time(struct machine *machine, struct timespec time)
{
	machine->files.finder.recorded = time;
}

void machine__set_release(struct machine *machine, const char *release)
{
	struct finder *finder = &machine->files.finder;
	struct utsname host;

	if (!uname(&host) && strcmp(release, host.release) != 0)
		snprintf(finder->other_release, sizeof(finder->other_release), "%s", release);
}

struct timespec machine__recording_time(const struct machine *machine)
{
	return machine->files.finder.recorded;
}

int machine__set_recording(struct machine *machine, const char *path, const struct recording_id *id,
			   struct archive *archive)
{
	struct finder *finder = &machine->files.finder;
	const char *slash = strrchr(path, '/');

	finder->recording = *id;
	finder->archive = archive;
	finder->directory = slash ? strndup(path, slash - path) : strdup(".");
	return finder->directory ? 0 : -ENOMEM;
}

void machine__observe_files(struct machine *machine, struct finder_observer *observer)
{
	machine->files.finder.observer = observer;
}

int machine__find_gaps(struct machine *machine, struct traced_period *periods, size_t count)
{
	return tasks__find_gaps(&machine->tasks, periods, count);
}

int machine__set_kernel_dir(struct machine *machine, const char *dir)
{
	return kernel__set_dir(machine->kernel, dir);
}

int machine__add_filter(struct machine *machine, const char *path, u64 start, u64 size)
{
	char *copy = path ? strdup(path) : NULL;
	struct code_filter *filter = copy || !path ? vec_push(&machine->filters) : NULL;

	if (!filter) {
		free(copy);
		return -ENOMEM;
	}
	*filter = (struct code_filter){ copy, start, size };
	return 0;
}

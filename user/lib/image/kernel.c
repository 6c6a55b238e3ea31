// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>
#include "image/elffile.h"
#include "image/kallsyms.h"
#include "image/kernel.h"

#define KERNEL_START	   BIT(63)
#define MAX_GENERATED_SIZE (16 << 20)

struct kernel {
	struct object object;
	struct objects *objects;
	const struct finder *finder;
	struct history *history;
	/*
	 * The value of each poked byte before its first poke. The saved kernel text may be from
	 * before or after any poke, so it is never used for those bytes.
	 */
	struct ranges *originals;
	char *dir; /* NULL if there is no copy */
	bool running; /* the copy is /proc */

	/* The traced kernel, according to the sideband. */
	bool announced;
	struct build_id build_id;
	char *anchor; /* a symbol, such as _text */
	u64 anchor_address;

	/* The rest is under the object's lock. */
	bool opened;
	int fd;
	struct extents segments;
	struct map pages;
	bool has_symbols; /* once set, @symtab needs no lock */
	bool misplaced; /* the symbols are those of another boot */
	struct symtab symtab;
};

/* A BPF program, a trampoline or a page of kprobes. */
struct generated {
	struct object object;
	struct kernel *kernel;
	struct symbol symbol;
	bool early; /* it was there before tracing began */
};

static void load_symbols(struct kernel *kernel)
{
	u64 anchor;
	int fd;

	if (kernel->has_symbols)
		return;
	fd = kernel->dir ? finder__open_kernel(kernel->finder, kernel->dir, MEMBER_KALLSYMS) :
			   finder__open_cached(kernel->finder, &kernel->build_id, "kallsyms");
	if (!kallsyms__read(fd, &kernel->symtab) && kernel->anchor) {
		anchor = kallsyms__address(&kernel->symtab, kernel->anchor);
		kernel->misplaced = anchor && anchor != kernel->anchor_address;
	}
	if (kernel->misplaced || symtab__finish(&kernel->symtab))
		symtab__free(&kernel->symtab);
	__atomic_store_n(&kernel->has_symbols, true, __ATOMIC_RELEASE);
}

static void open_copy(struct kernel *kernel)
{
	static const char remedy[] = "record with rtit, or with " SAY_PERF_KCORE;
	struct object *object = &kernel->object;
	int err;

	kernel->opened = true;
	if (!kernel->dir) {
		object__fail(object, "the kernel's code was not kept with the trace; %s", remedy);
		return;
	}
	/* A live trace is always from this boot, so do not delay it by reading the symbols. */
	if (!kernel->finder->live)
		load_symbols(kernel);
	if (kernel->misplaced) {
		object__fail(object, "%s is of another boot than the trace; %s", kernel->dir,
			     remedy);
		return;
	}
	kernel->fd = finder__open_kernel(kernel->finder, kernel->dir, MEMBER_KCORE);
	err = kernel->fd < 0 ? kernel->fd : elffile__segments(kernel->fd, &kernel->segments);
	if (err)
		object__fail(object, "cannot read %s/kcore: %s; %s", kernel->dir, io__strerror(err),
			     kernel->running ? "it needs root, and no kernel lockdown" : remedy);
}

static const struct extent *segment_at(struct kernel *kernel, u64 address)
{
	if (!kernel->opened)
		open_copy(kernel);
	vec_for_each(segment, &kernel->segments)
		if (address - segment->address < segment->size)
			return segment;
	return NULL;
}

static void kernel_code(struct object *object, struct code *code)
{
	struct kernel *kernel = (struct kernel *)object;
	const struct extent *segment;

	pthread_mutex_lock(&object->lock);
	segment = segment_at(kernel, code->address);
	if (!segment && !object->problem)
		*code = (struct code){};
	else if (segment &&
		 io__read_code(&kernel->pages, kernel->fd, segment,
			       segment->offset + (code->address - segment->address), code) < 0)
		object__fail(object, "%s/kcore is truncated or cannot be read", kernel->dir);
	pthread_mutex_unlock(&object->lock);
}

static const struct symbol *kernel_symbol(struct object *object, u64 address, u64 *limit)
{
	struct kernel *kernel = (struct kernel *)object;

	if (!__atomic_load_n(&kernel->has_symbols, __ATOMIC_ACQUIRE)) {
		pthread_mutex_lock(&object->lock);
		load_symbols(kernel);
		pthread_mutex_unlock(&object->lock);
	}
	return symtab__find(&kernel->symtab, address, limit);
}

u64 kernel__address(struct kernel *kernel, const char *name)
{
	/* Any lookup loads the symbols. */
	object__symbol(&kernel->object, 0, NULL);
	return kallsyms__address(&kernel->symtab, name);
}

static void kernel_release(struct object *object)
{
	struct kernel *kernel = (struct kernel *)object;

	ranges__put(kernel->originals);
	io__close(&kernel->fd);
	vec_free(&kernel->segments);
	map__free(&kernel->pages, free);
	symtab__free(&kernel->symtab);
	free(kernel->anchor);
	free(kernel->dir);
}

/* The copy has this code only if it was there when the copy was made. */
static void generated_code(struct object *object, struct code *code)
{
	struct generated *generated = (struct generated *)object;
	struct object *kernel = &generated->kernel->object;
	const struct symbol *copied = object__symbol(kernel, generated->symbol.start, NULL);
	struct code found = *code;

	if (generated->early || (copied && copied->start == generated->symbol.start &&
				 !strcmp(copied->name, object->name)))
		kernel_code(kernel, &found);
	code->bytes = found.bytes;
	code->size = found.size;
	if (code->bytes)
		return;
	pthread_mutex_lock(&object->lock);
	object__fail(
		object, "%s",
		object__problem(kernel) ?:
			"the kernel made this code after its text was copied; load it before recording");
	pthread_mutex_unlock(&object->lock);
}

static const struct symbol *generated_symbol(struct object *object, u64 address, u64 *limit)
{
	const struct symbol *symbol = &((struct generated *)object)->symbol;

	if (address >= symbol->end)
		return NULL;
	*limit = address < symbol->start ? symbol->start : symbol->end;
	return address < symbol->start ? NULL : symbol;
}

/* The code as it is at this moment, before the kernel reuses its memory; or NULL. */
static struct blob *read_running(struct kernel *kernel, u64 address, size_t size)
{
	const struct extent *segment;
	struct blob *blob = NULL;

	pthread_mutex_lock(&kernel->object.lock);
	segment = segment_at(kernel, address);
	if (segment && size <= MAX_GENERATED_SIZE)
		blob = blob__new(address, NULL, size);
	if (blob &&
	    pread(kernel->fd, blob->bytes, size,
		  (off_t)(segment->offset + (address - segment->address))) != (ssize_t)size) {
		blob__put(blob);
		blob = NULL;
	}
	pthread_mutex_unlock(&kernel->object.lock);
	return blob;
}

static int apply_ksymbol(struct kernel *kernel, const struct sideband *event)
{
	static const struct object_ops ops = { .code = generated_code, .symbol = generated_symbol };
	struct range range = { .start = event->ksymbol.address };
	struct generated *generated;
	int err;

	range.end = range.start + event->ksymbol.size;
	if (range.end <= range.start)
		return 0;
	if (event->ksymbol.removed)
		return history__change(kernel->history, event->time, CHANGE_UNMAP, &range);
	generated = objects__add(kernel->objects, sizeof(*generated), &ops, event->ksymbol.name);
	if (!generated)
		return -ENOMEM;
	generated->kernel = kernel;
	generated->symbol = (struct symbol){ range.start, range.end,
					     .name = generated->object.name };
	generated->early = !event->time;
	range.object = &generated->object;
	if (kernel->finder->live && kernel->running)
		range.blob = read_running(kernel, range.start, event->ksymbol.size);
	err = history__change(kernel->history, event->time, CHANGE_PATCH, &range);
	blob__put(range.blob);
	return err;
}

static int keep_originals(struct kernel *kernel, u64 start, const u8 *bytes, size_t size)
{
	struct range gap = { start, start, 0, &kernel->object, blob__new(start, bytes, size) };
	int err = gap.blob ? 0 : -ENOMEM;
	u64 end = start + size;

	while (!err && gap.start < end) {
		const struct range *known = ranges__from(kernel->originals, gap.start);
		u64 next = known ? known->end : end;

		gap.end = known ? MIN(known->start, end) : end;
		err = ranges__insert(&kernel->originals, &gap);
		gap.start = next;
	}
	blob__put(gap.blob);
	return err;
}

static int apply_poke(struct kernel *kernel, const struct sideband *event)
{
	u64 address = event->poke.address;
	struct range range = { address, address + event->poke.new_size, 0, &kernel->object, NULL };
	const struct range *owner = ranges__find(history__at(kernel->history, event->time)->ranges,
						 address);
	int err;

	if (range.end <= address)
		return 0;
	if (owner)
		range.object = owner->object;
	range.blob = blob__new(address, event->poke.new_bytes, event->poke.new_size);
	if (!range.blob)
		return -ENOMEM;
	err = keep_originals(kernel, address, event->poke.old_bytes, event->poke.old_size) ?:
		      history__change(kernel->history, event->time, CHANGE_PATCH, &range);
	blob__put(range.blob);
	return err;
}

/* Without a saved copy, use the running kernel if it is the traced one; see open_copy(). */
static int announce(struct kernel *kernel, const struct sideband *event, const struct build_id *id)
{
	const char *anchor = event->mmap.path + strlen(KERNEL_NAME);
	struct build_id running;

	if (kernel->announced)
		return 0;
	kernel->announced = true;
	kernel->build_id = *id;
	if (!*anchor || !event->mmap.offset)
		return 0;
	kernel->anchor_address = event->mmap.offset;
	kernel->anchor = strdup(anchor);
	if (!kernel->anchor)
		return -ENOMEM;
	if (!kernel->dir && id->size && !host__kernel_build_id(&running) &&
	    !build_id__compare(id, &running))
		return kernel__set_dir(kernel, "/proc");
	return 0;
}

/*
 * With a saved copy, modules are part of the kernel's object, as in perf. Without one, each module
 * gets an object that has only a name.
 */
static int name_module(struct kernel *kernel, const struct sideband *event)
{
	static const struct object_ops ops;
	struct range range = { .start = event->mmap.start };

	range.end = range.start + event->mmap.size;
	if (kernel->dir || range.end <= range.start)
		return 0;
	range.object = objects__add(kernel->objects, sizeof(struct object), &ops, event->mmap.path);
	if (!range.object)
		return -ENOMEM;
	object__fail(range.object,
		     "the module's code was not kept with the trace; record with rtit, "
		     "or with " SAY_PERF_KCORE);
	return history__change(kernel->history, event->time, CHANGE_MAP, &range);
}

int kernel__apply(struct kernel *kernel, const struct sideband *event,
		  const struct build_id *build_id)
{
	if (event->kind == SIDEBAND_TEXT_POKE)
		return apply_poke(kernel, event);
	if (event->kind == SIDEBAND_KSYMBOL)
		return apply_ksymbol(kernel, event);
	if (!strncmp(event->mmap.path, KERNEL_NAME, strlen(KERNEL_NAME)))
		return announce(kernel, event, build_id);
	return name_module(kernel, event);
}

void kernel__code(struct kernel *kernel, u64 time, u64 ip, struct code *code)
{
	const struct range *change = ranges__from(history__at(kernel->history, time)->ranges, ip);
	const struct range *original = ranges__from(kernel->originals, ip);
	struct range range = { ip, UINT64_MAX, 0, &kernel->object, NULL };

	if (change && change->start <= ip)
		range = *change;
	else if (change)
		range.end = change->start;
	if (original && !range.blob) {
		range.end = MIN(range.end, original->start <= ip ? original->end : original->start);
		if (original->start <= ip)
			range.blob = original->blob;
	}
	if (range.object != &kernel->object || (ip >= KERNEL_START && ip < range.end))
		range__code(&range, ip, code);
}

int kernel__set_dir(struct kernel *kernel, const char *dir)
{
	char *copy = strdup(dir);

	if (!copy)
		return -ENOMEM;
	free(kernel->dir);
	kernel->dir = copy;
	kernel->running = !strcmp(dir, "/proc");
	return 0;
}

struct kernel *kernel__new(struct objects *objects, const struct finder *finder,
			   struct history *history)
{
	static const struct object_ops ops = {
		.code = kernel_code,
		.symbol = kernel_symbol,
		.release = kernel_release,
	};
	struct kernel *kernel = objects__add(objects, sizeof(*kernel), &ops, KERNEL_NAME);

	if (!kernel)
		return NULL;
	kernel->object.users++;
	kernel->objects = objects;
	kernel->finder = finder;
	kernel->history = history;
	kernel->fd = -1;
	if (history__reset(history, 0, NULL, false) ||
	    (finder->live && kernel__set_dir(kernel, "/proc")))
		return NULL;
	return kernel;
}

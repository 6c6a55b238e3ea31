// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <search.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include "image/elffile.h"
#include "image/file.h"
#include "image/lines.h"
#include "image/pclntab.h"
#include "image/unnamed.h"
#include "util/process.h"

#define MAX_LINGERING 256
#define OVERWRITTEN   "the file was overwritten while it was being decoded"

struct file {
	struct object object;
	struct files *files;
	struct file_id id;
	struct mapper mapper; /* the latest */
	bool listed; /* in files->by_id */
	bool lingering;
	bool raw; /* ignore any ELF headers */
	u64 raw_bias;

	/* The rest is under the object's lock. */
	int fd;
	bool scarce; /* few descriptors were left when @fd was opened */
	struct stat status; /* when it was opened */
	struct build_id build_id;
	struct extents segments;
	struct map pages;
	struct lines *lines;
	struct pclntab *go_lines; /* only without @lines */
	bool has_lines;
	bool has_symbols; /* once set, @symtab and @unnamed need no lock */
	struct symtab symtab;
	struct unnamed_functions unnamed;
};

/* Take over @fd as the file's contents. */
static void adopt(struct file *file, int fd, bool modified)
{
	struct object *object = &file->object;
	int err = fstat(fd, &file->status) ? -errno : 0;
	u64 size = file->status.st_size;
	struct rlimit limit;

	file->fd = fd;
	/* A new descriptor is the lowest free one, so a high one means that few are left. */
	file->scarce = !getrlimit(RLIMIT_NOFILE, &limit) && (rlim_t)fd >= limit.rlim_cur / 2;
	file->segments.len = 0;
	if (!err && !file->raw) {
		elffile__build_id(fd, &file->build_id);
		object->entry_point = elffile__entry_point(fd);
		if (modified)
			object->doubts |= DOUBT_MODIFIED;
		err = elffile__segments(fd, &file->segments);
	}
	if (err == -ENOEXEC && !strncmp(object->name, "/memfd:", strlen("/memfd:")))
		object__fail(object, "this is shared memory; have the JIT write a jitdump file");
	else if (err && err != -ENOEXEC)
		object__fail(object, "cannot read the file: %s", strerror(-err));
	vec_for_each(segment, &file->segments)
		if (segment->offset > size || segment->size > size - segment->offset)
			object__fail(object,
				     "the file is truncated; restore it, or use " SAY_SYMFS);
	if (!size)
		object__fail(object, "the file is empty; restore it, or use " SAY_SYMFS);
}

/* Whether @fd is the file that was open before, if there was one. */
static bool is_as_before(const struct file *file, int fd)
{
	struct stat now;

	return !file->status.st_ino || file->id.build_id.size || fstat(fd, &now) || !now.st_nlink ||
	       io__same_contents(&now, &file->status);
}

/* Whether the file is open, and can be trusted. */
static bool ready(struct file *file)
{
	struct rtit_error error;
	bool modified;
	int fd;

	if (file->fd < 0 && !file->object.problem) {
		fd = finder__open(&file->files->finder, &file->id, &file->mapper, &modified,
				  &error);
		if (fd < 0)
			object__fail(&file->object, "%s", error.message);
		else if (!is_as_before(file, fd))
			object__fail(&file->object, OVERWRITTEN);
		if (fd >= 0)
			adopt(file, fd, modified);
	}
	return !file->object.problem;
}

/* While descriptors are scarce, the file is opened again whenever it is needed. */
static void unlock(struct file *file)
{
	if (file->listed && file->scarce)
		io__close(&file->fd);
	pthread_mutex_unlock(&file->object.lock);
}

/* Call after reading, to check that the file has not changed since it was opened. */
static bool unchanged(struct file *file)
{
	struct build_id id;
	struct stat now = {};

	if (!fstat(file->fd, &now) && io__same_contents(&now, &file->status))
		return true;
	elffile__build_id(file->fd, &id);
	if (id.size && now.st_size == file->status.st_size &&
	    !build_id__compare(&id, &file->build_id)) {
		file->status = now;
		return true;
	}
	object__fail(&file->object, OVERWRITTEN);
	return false;
}

/* Segments share pages at their edges; the executable one is the one that ran. */
static const struct extent *segment_at(const struct file *file, u64 offset)
{
	const struct extent *found = NULL;

	vec_for_each(segment, &file->segments)
		if (offset - segment->offset < segment->size && !(found && found->executable))
			found = segment;
	return found;
}

static void read_code(struct file *file, struct code *code)
{
	const struct extent whole = { .size = file->status.st_size };
	const struct extent *segment = segment_at(file, code->address);
	u64 offset = code->address;
	int loaded;

	if (offset >= whole.size) {
		*code = (struct code){};
		return;
	}
	code->address += segment ? segment->address - segment->offset : file->raw_bias;
	loaded = io__read_code(&file->pages, file->fd, &whole, offset, code);
	if (loaded && unchanged(file) && loaded < 0)
		object__fail(&file->object, "cannot read the file: %s", strerror(-loaded));
	if (file->object.problem)
		*code = (struct code){ .object = code->object, .address = code->address };
	else if (segment)
		code->size = MIN(code->size, segment->size - (offset - segment->offset));
}

static void file_code(struct object *object, struct code *code)
{
	struct file *file = (struct file *)object;

	pthread_mutex_lock(&object->lock);
	if (ready(file))
		read_code(file, code);
	unlock(file);
}

/* The debug file that has @section, unless the file itself does. */
static int open_debug(const struct file *file, const char *section)
{
	if (elffile__section_type(file->fd, section) != SHT_NULL)
		return -1;
	return finder__open_debug(&file->files->finder, file->fd, file->id.path, file->mapper.pid,
				  section);
}

static void load_symbols(struct file *file)
{
	pthread_mutex_lock(&file->object.lock);
	if (!file->has_symbols && ready(file) && file->segments.len) {
		int debug = open_debug(file, ".symtab");

		if (elffile__add_functions(file->fd, debug, &file->symtab) ||
		    elffile__add_plt(file->fd, &file->symtab) || symtab__finish(&file->symtab) ||
		    unnamed_functions__read(&file->unnamed, file->fd, &file->symtab))
			object__fail(&file->object, "out of memory for its symbols");
		if (!unchanged(file) || file->object.problem) {
			symtab__free(&file->symtab);
			unnamed_functions__free(&file->unnamed);
		}
		io__close(&debug);
	}
	__atomic_store_n(&file->has_symbols, true, __ATOMIC_RELEASE);
	unlock(file);
}

static const struct symbol *file_symbol(struct object *object, u64 address, u64 *limit)
{
	struct file *file = (struct file *)object;

	if (!__atomic_load_n(&file->has_symbols, __ATOMIC_ACQUIRE))
		load_symbols(file);
	return unnamed_functions__find(&file->unnamed, &file->symtab, object->name, address, limit);
}

static bool file_line(struct object *object, u64 address, struct source_line *line)
{
	struct file *file = (struct file *)object;
	bool found;

	pthread_mutex_lock(&object->lock);
	if (!file->has_lines && ready(file) && file->segments.len && unchanged(file)) {
		int debug = open_debug(file, ".debug_line");

		file->lines = lines__new(debug < 0 ? file->fd : debug);
		file->go_lines = file->lines ? NULL : pclntab__new(file->fd);
		io__close(&debug);
	}
	file->has_lines = true;
	found = file->lines ? lines__find(file->lines, address, line) :
			      file->go_lines && pclntab__line(file->go_lines, address, line);
	unlock(file);
	return found;
}

static int file_open(struct object *object, const char *section)
{
	struct file *file = (struct file *)object;
	int fd = -ESTALE;

	pthread_mutex_lock(&object->lock);
	if (ready(file) && file->segments.len && unchanged(file)) {
		if (section && elffile__section_type(file->fd, section) == SHT_NULL)
			fd = open_debug(file, section);
		else
			fd = io__reopen(file->fd);
	}
	unlock(file);
	return fd;
}

static void set_lingering(struct file *file, bool lingering)
{
	file->files->nr_lingering += (size_t)lingering - file->lingering;
	file->lingering = lingering;
}

/*
 * A report may be made long after the file was deleted. Keeping it open defers the cost of loading
 * its symbols until then, but only for a limited number of files, to save descriptors.
 */
static void file_rest(struct object *object)
{
	struct file *file = (struct file *)object;
	bool needed;

	pthread_mutex_lock(&object->lock);
	map__free(&file->pages, free);
	needed = file->fd >= 0 && !file->has_symbols && !object->problem &&
		 file->files->finder.live;
	pthread_mutex_unlock(&object->lock);

	set_lingering(file, false);
	if (needed && file->files->nr_lingering < MAX_LINGERING) {
		set_lingering(file, true);
		return;
	}
	if (needed)
		load_symbols(file);
	pthread_mutex_lock(&object->lock);
	io__close(&file->fd);
	pthread_mutex_unlock(&object->lock);
}

static void unlist(struct file *file)
{
	if (file->listed)
		tdelete(&file->id, &file->files->by_id, file_id__compare);
	file->listed = false;
}

static void file_release(struct object *object)
{
	struct file *file = (struct file *)object;

	unlist(file);
	io__close(&file->fd);
	vec_free(&file->segments);
	map__free(&file->pages, free);
	symtab__free(&file->symtab);
	unnamed_functions__free(&file->unnamed);
	lines__free(file->lines);
	pclntab__free(file->go_lines);
}

static struct file *new_file(struct files *files, const struct file_id *id)
{
	static const struct object_ops ops = {
		.code = file_code,
		.symbol = file_symbol,
		.line = file_line,
		.open = file_open,
		.rest = file_rest,
		.release = file_release,
	};
	struct file *file = objects__add(files->objects, sizeof(*file), &ops, id->path);

	if (file) {
		file->files = files;
		file->id = *id;
		file->id.path = file->object.name;
		file->fd = -1;
	}
	return file;
}

/* Whether @fd needs a new object although it has the ID of @file. Inode numbers are reused. */
static bool supersedes(const struct file *file, int fd)
{
	struct stat status;

	if (fstat(fd, &status))
		return false;
	if (!file->status.st_ino)
		return file->object.problem;
	return !io__same_contents(&status, &file->status) &&
	       (file->object.problem || !file->id.build_id.size);
}

struct object *files__get(struct files *files, const struct file_id *id,
			  const struct mapper *mapper)
{
	struct file_id **found = tfind(id, &files->by_id, file_id__compare);
	struct file *file = found ? container_of(*found, struct file, id) : NULL;
	bool settled = false;
	int fd = -1;

	if (file) {
		pthread_mutex_lock(&file->object.lock);
		settled = file->fd >= 0 && id->build_id.size && !file->object.problem;
	}
	if (files->finder.live && !settled)
		fd = finder__pin(&files->finder, id, mapper);
	if (file) {
		if (fd >= 0 && supersedes(file, fd))
			unlist(file);
		pthread_mutex_unlock(&file->object.lock);
	}
	if (!file || !file->listed) {
		file = new_file(files, id);
		if (!file || !tsearch(&file->id, &files->by_id, file_id__compare)) {
			io__close(&fd);
			return NULL;
		}
		file->listed = true;
	}

	pthread_mutex_lock(&file->object.lock);
	file->mapper = *mapper;
	if (fd >= 0 && file->fd < 0)
		adopt(file, fd, false);
	else
		io__close(&fd);
	unlock(file);
	set_lingering(file, false);
	return &file->object;
}

/* A file that the user names is needed at once, and is used as it is. */
static int open_named(struct files *files, const char *path, bool raw, struct file **opened,
		      struct rtit_error *error)
{
	struct file *file = new_file(files, &(struct file_id){ .path = path });
	int fd;

	if (!file)
		return error__no_memory(error);
	file->id.path = process__split_path(file->id.path, &file->mapper.pid);
	*opened = file;
	fd = io__open("%s", path);
	if (fd < 0)
		return error__set(error, -fd, "cannot open %s: %s", path, io__strerror(fd));
	file->raw = raw;
	adopt(file, fd, false);
	if (file->object.problem)
		return error__set(error, ENOEXEC, "%s: %s", path, file->object.problem);
	return 0;
}

static int place(struct file *file, u64 address, u64 offset, u64 size, struct ranges **set,
		 struct rtit_error *error)
{
	struct range range = { address, address + size, offset - address, &file->object, NULL };

	if (range.end < range.start)
		return error__set(error, ERANGE, "%s does not fit in memory at 0x%" PRIx64,
				  file->id.path, address);
	return ranges__insert(set, &range) ? error__no_memory(error) : 0;
}

int files__add_raw(struct files *files, const char *path, u64 from, u64 to, u64 base,
		   struct ranges **set, struct rtit_error *error)
{
	struct file *file;
	int err = open_named(files, path, true, &file, error);
	u64 size;

	if (err)
		return err;
	size = file->status.st_size;
	if (from >= MIN(to, size))
		return error__set(error, ERANGE,
				  "%s has 0x%" PRIx64
				  " bytes, and none in the range from 0x%" PRIx64 "; " SAY_OFFSETS
				  " in the file",
				  path, size, from);
	file->raw_bias = base - from;
	return place(file, base, from, MIN(to, size) - from, set, error);
}

int files__add_elf(struct files *files, const char *path, const u64 *base, struct ranges **set,
		   struct rtit_error *error)
{
	u64 lowest = UINT64_MAX;
	struct file *file;
	int err = open_named(files, path, false, &file, error);

	if (err)
		return err;
	if (!file->segments.len)
		return error__set(error, ENOEXEC,
				  "%s is not an ELF program or library; use " SAY_ADD_RAW
				  " for plain code",
				  path);
	if (elffile__section_type(file->fd, ".text") == SHT_NOBITS)
		return error__set(error, ENOEXEC, "%s is a debug file; name the program itself",
				  path);
	vec_for_each(segment, &file->segments)
		lowest = MIN(lowest, segment->address);
	vec_for_each(segment, &file->segments)
		if (!err)
			err = place(file, segment->address + (base ? *base - lowest : 0),
				    segment->offset, segment->size, set, error);
	return err;
}

// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <x86intrin.h>
#include "clock/clock.h"
#include "image/elffile.h"
#include "image/finder.h"
#include "image/kallsyms.h"
#include "image/kind.h"
#include "image/unnamed.h"
#include "util/process.h"

int host__build_id(const char *path, struct build_id *id)
{
	int fd = io__open("%s", path);

	elffile__build_id(fd, id);
	if (fd < 0)
		return fd;
	close(fd);
	return id->size ? 0 : -ENODATA;
}

int host__kernel_build_id(struct build_id *id)
{
	int fd = io__open("/sys/kernel/notes");
	u8 notes[4096];
	Elf64_Nhdr note;
	ssize_t size;

	*id = (struct build_id){};
	if (fd < 0)
		return fd;
	size = read(fd, notes, sizeof(notes));
	close(fd);
	for (ssize_t at = 0; at + (ssize_t)sizeof(note) <= size;) {
		ssize_t name = at + (ssize_t)sizeof(note), value;

		memcpy(&note, notes + at, sizeof(note));
		value = name + roundup((ssize_t)note.n_namesz, 4);
		at = value + roundup((ssize_t)note.n_descsz, 4);
		if (at <= size && note.n_type == NT_GNU_BUILD_ID &&
		    note.n_namesz == sizeof("GNU") && !memcmp(notes + name, "GNU", sizeof("GNU"))) {
			id->size = MIN(note.n_descsz, BUILD_ID_MAX);
			memcpy(id->bytes, notes + value, id->size);
			return 0;
		}
	}
	return -ENODATA;
}

static int read_program(const char *path, struct symtab *symtab, struct extents *segments,
			struct rtit_error *error)
{
	const struct finder finder = { .symfs = "" };
	s32 pid = -1;
	const char *inside = process__split_path(path, &pid);
	int fd = io__open("%s", path), debug = -1;
	int err = fd < 0 ? fd : elffile__segments(fd, segments);

	if (!err && elffile__section_type(fd, ".symtab") == SHT_NULL)
		debug = finder__open_debug(&finder, fd, inside, pid, ".symtab");
	if (!err)
		err = elffile__add_functions(fd, debug, symtab);
	io__close(&debug);
	io__close(&fd);
	if (err)
		return error__set(error, -err, "cannot read the symbols of %s: %s", path,
				  err == -ENOEXEC ? "it is not an ELF file" : io__strerror(err));
	return 0;
}

static int read_kernel(struct symtab *symtab, struct rtit_error *error)
{
	int err = kallsyms__read(io__open("/proc/kallsyms"), symtab);

	if (err)
		return error__set(error, -err, "cannot read the kernel's symbols: %s; %s",
				  strerror(-err), KALLSYMS_REMEDY);
	return 0;
}

/* A trace has the name of the file that is open as @fd, and not that of a link to it. */
static void traced_name(int fd, char name[NAME_MAX + 1])
{
	char link[32], path[PATH_MAX] = "";

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	if (readlink(link, path, sizeof(path) - 1) < 0)
		path[0] = '\0';
	unnamed_functions__prefix(path, name);
}

/* Make the function that @lookup gives as OBJECT+0xADDRESS, if it does, all that @symtab holds. */
static int select_unnamed(const struct lookup *lookup, struct symtab *symtab,
			  struct rtit_error *error)
{
	u64 address, limit;
	size_t size = symbol_name__split_unnamed(lookup->name, &address);
	int fd = size ? io__open("%s", lookup->where) : -1, err;
	struct unnamed_functions unnamed = {};
	const struct symbol *holder;
	struct symbol function;
	char own[NAME_MAX + 1];

	if (!size)
		return 0;
	traced_name(fd, own);
	if (strlen(own) != size || strncmp(own, lookup->name, size) != 0) {
		err = error__set(error, ENOENT,
				 "%s has no function %s; its unnamed functions are %s+0xADDRESS",
				 lookup->where, lookup->name, own);
		goto out;
	}
	if (symtab__finish(symtab) || unnamed_functions__read(&unnamed, fd, symtab)) {
		err = error__no_memory(error);
		goto out;
	}
	holder = unnamed_functions__find(&unnamed, symtab, own, address, &limit);
	if (!holder) {
		err = error__set(error, EINVAL,
				 "%s is in no known function; 'rtit profile' lists those that ran",
				 lookup->name);
	} else if (!holder->is_unnamed || holder->start != address) {
		err = error__set(error, EINVAL, "%s is in the function %s; give that name",
				 lookup->name, holder->name);
	} else {
		function = (struct symbol){ holder->start, holder->end, .name = lookup->name };
		symtab__free(symtab);
		err = symtab__add(symtab, &function, function.end, STB_LOCAL) ?
			      error__no_memory(error) :
			      0;
	}
out:
	unnamed_functions__free(&unnamed);
	io__close(&fd);
	return err;
}

int host__find_entries(const char *path, const char *name, unsigned int nth,
		       struct addresses *entries, struct rtit_error *error)
{
	const struct lookup lookup = { path, name, nth, false };
	struct extents segments = {};
	struct symtab symtab = {};
	int err = read_program(path, &symtab, &segments, error);

	err = err ?: select_unnamed(&lookup, &symtab, error);
	err = err ?: lookup__run(&lookup, &symtab, entries, error);
	vec_free(&segments);
	symtab__free(&symtab);
	return err;
}

int host__find_symbol(const char *path, const char *name, unsigned int nth, u64 *offset, u64 *size,
		      struct rtit_error *error)
{
	const struct lookup lookup = { path ?: "the kernel", name, nth, true };
	struct extents segments = {};
	struct symtab symtab = {};
	const struct symbol *symbol;
	struct addresses found = {};
	u64 address, limit;
	int err = path ? read_program(path, &symtab, &segments, error) :
			 read_kernel(&symtab, error);

	if (!err && path)
		err = select_unnamed(&lookup, &symtab, error);
	err = err ?: lookup__run(&lookup, &symtab, &found, error);
	if (!err && symtab__finish(&symtab))
		err = error__no_memory(error);
	if (err)
		goto out;
	address = found.items[0];
	symbol = symtab__find(&symtab, address, &limit);
	if (!symbol) {
		err = error__set(error, ENODATA, "%s in %s has no code", name, lookup.where);
		goto out;
	}
	*size = symbol->end - address;
	*offset = address;
	vec_for_each(segment, &segments)
		if (address - segment->address < segment->size)
			*offset = address - segment->address + segment->offset;
out:
	vec_free(&found);
	vec_free(&segments);
	symtab__free(&symtab);
	return err;
}

s64 host__monotonic_offset(const struct tsc_conversion *tsc)
{
	u64 narrowest = UINT64_MAX;
	s64 offset = 0;

	/* An interrupt between the readings may spoil one try, but is unlikely to spoil all. */
	for (int try = 0; tsc->mult && try < 4; try++) {
		u64 before = __rdtsc(), width;
		struct timespec now;

		clock_gettime(CLOCK_MONOTONIC, &now);
		width = __rdtsc() - before;
		if (width < narrowest) {
			narrowest = width;
			offset = (s64)(tsc_to_time(tsc, before) -
				       (now.tv_sec * UINT64_C(1000000000) + now.tv_nsec));
		}
	}
	return offset;
}

// SPDX-License-Identifier: GPL-2.0
/* Saving the running kernel's text in the form that perf record --kcore gives it. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include "image/elffile.h"
#include "image/host.h"
#include "image/kallsyms.h"
#include "util/sorted_vec.h"

#define PAGE 4096
/* kallsyms gives no sizes: this much is kept after the last function of a range. */
#define TAIL (64 << 10)
/* Functions closer than this are merged into one range, which covers unnamed thunks too. */
#define MAX_GAP (2 << 20)

static int write_all(int fd, const void *bytes, size_t size)
{
	while (size) {
		ssize_t written = write(fd, bytes, size);

		if (written < 0)
			return -errno;
		bytes = (const u8 *)bytes + written;
		size -= written;
	}
	return 0;
}

/* Append at most @size bytes from @offset. Files in /proc support no faster way. */
static int copy_bytes(int from, u64 offset, u64 size, int to)
{
	u8 buffer[16 * PAGE];
	int err = 0;

	while (!err && size) {
		ssize_t got = pread(from, buffer, MIN(size, sizeof(buffer)), (off_t)offset);

		if (got <= 0)
			return got ? -errno : 0;
		err = write_all(to, buffer, got);
		offset += got;
		size -= got;
	}
	return err;
}

/* The files show the kernel's addresses and memory, so they are for their owner alone. */
static int create(int dir, const char *name)
{
	int fd = openat(dir, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0400);

	return fd < 0 ? -errno : fd;
}

static int finish(int fd, int err)
{
	return fd >= 0 && close(fd) && !err ? -errno : err;
}

/* A kernel without modules has no /proc/modules. Write an empty file in that case. */
static int copy_listing(int dir, const char *name)
{
	int from = io__open("/proc/%s", name), to = create(dir, name), err = MIN(to, 0);

	if (!err && from != -ENOENT)
		err = from < 0 ? from : copy_bytes(from, 0, UINT64_MAX, to);
	io__close(&from);
	return finish(to, err);
}

/* Add the part of [@start, @end) that lies in one of @segments. Calls come in address order. */
static int cover(struct extents *ranges, const struct extents *segments, u64 start, u64 end)
{
	struct extent *last = ranges->len ? &ranges->items[ranges->len - 1] : NULL;

	start -= start % PAGE;
	end = roundup(end, PAGE);
	vec_for_each(segment, segments) {
		if (start - segment->address >= segment->size)
			continue;
		if (!last || last->address < segment->address ||
		    start - last->address > last->size + MAX_GAP) {
			last = vec_push(ranges);
			if (!last)
				return -ENOMEM;
			last->address = start;
			last->offset = segment->offset + (start - segment->address);
		}
		last->size = MIN(end - segment->address, segment->size) -
			     (last->address - segment->address);
		break;
	}
	return 0;
}

static int find_text(int dir, int kcore, struct extents *ranges)
{
	struct extents segments = {};
	struct symtab symtab = {};
	int err = kallsyms__read(io__open_at(dir, "kallsyms", 0), &symtab) ?:
			  elffile__segments(kcore, &segments);
	u64 start = kallsyms__address(&symtab, "_stext"),
	    end = kallsyms__address(&symtab, "_etext");
	u64 init_end = kallsyms__address(&symtab, "_einittext");

	if (!err)
		err = start < end ? cover(ranges, &segments, start, end) : -ENODATA;
	if (!err)
		err = symtab__finish(&symtab);
	/* What lies above the kernel's own text, freed or not, is modules and generated code. */
	vec_for_each(span, &symtab.spans)
		if (!err && span->start > MAX(end, init_end))
			err = cover(ranges, &segments, span->start, span->start + TAIL);
	vec_free(&segments);
	symtab__free(&symtab);
	return err ?: ranges->len ? 0 : -ENODATA;
}

static int write_kcore(int dir, int kcore, const struct extents *ranges)
{
	const Elf64_Ehdr header = {
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			     EV_CURRENT },
		.e_type = ET_CORE,
		.e_machine = EM_X86_64,
		.e_version = EV_CURRENT,
		.e_phoff = sizeof(Elf64_Ehdr),
		.e_ehsize = sizeof(Elf64_Ehdr),
		.e_phentsize = sizeof(Elf64_Phdr),
		.e_phnum = ranges->len,
	};
	u64 first = roundup(sizeof(header) + ranges->len * sizeof(Elf64_Phdr), PAGE);
	int fd = create(dir, "kcore"), err = fd < 0 ? fd : write_all(fd, &header, sizeof(header));
	u64 offset = first;

	vec_for_each(range, ranges) {
		const Elf64_Phdr segment = {
			.p_type = PT_LOAD,
			.p_flags = PF_R | PF_W | PF_X,
			.p_offset = offset,
			.p_vaddr = range->address,
			.p_filesz = range->size,
			.p_memsz = range->size,
			.p_align = PAGE,
		};

		if (!err)
			err = write_all(fd, &segment, sizeof(segment));
		offset += range->size;
	}
	if (!err && lseek(fd, (off_t)first, SEEK_SET) < 0)
		err = -errno;
	vec_for_each(range, ranges)
		if (!err)
			err = copy_bytes(kcore, range->offset, range->size, fd);
	if (!err && (u64)lseek(fd, 0, SEEK_CUR) != offset)
		err = -EIO;
	return finish(fd, err);
}

int host__save_kernel(const char *path, struct rtit_error *error)
{
	int kcore = io__open("/proc/kcore"), dir, err;
	struct extents ranges = {};

	if (kcore < 0)
		return error__set(
			error, -kcore,
			"cannot read the kernel's code from /proc/kcore: %s; run as root without kernel lockdown, or trace user mode only",
			io__strerror(kcore));
	dir = mkdir(path, 0700) ? -1 : open(path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (dir < 0) {
		err = error__set(error, errno, "cannot create %s: %m", path);
		goto close_kcore;
	}
	err = copy_listing(dir, "kallsyms");
	if (!err)
		err = copy_listing(dir, "modules");
	if (!err)
		err = find_text(dir, kcore, &ranges);
	if (!err)
		err = write_kcore(dir, kcore, &ranges);
	if (err) {
		error__format(error, "cannot save the kernel's code in %s: %s", path,
			      err == -EPERM ? "its addresses are hidden; " KALLSYMS_REMEDY :
					      strerror(-err));
		unlinkat(dir, "kallsyms", 0);
		unlinkat(dir, "modules", 0);
		unlinkat(dir, "kcore", 0);
		rmdir(path);
	}
	vec_free(&ranges);
	close(dir);
close_kcore:
	close(kcore);
	return err;
}

// SPDX-License-Identifier: GPL-2.0
#include <elfutils/libdwelf.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>
#include "image/elffile.h"
#include "image/pins.h"

#define DEBUG_DIR "/usr/lib/debug"
#define DELETED	  " (deleted)"

struct file_search {
	const struct finder *finder;
	const struct file_id *id;
	char path[PATH_MAX]; /* without the " (deleted)" suffix */
	bool deleted;
	int fd; /* the right file, once found */
	int cause; /* why the file at the original path was rejected */
	struct build_id other; /* that file's, if the cause is ESTALE */
};

struct file_id file_id__of(const struct sideband *mmap, const struct build_id *build_id)
{
	struct file_id id = { .path = mmap->mmap.path, .build_id = *build_id };

	if (!strcmp(id.path, "[vdso]")) {
		id.vdso_bits = mmap->mmap.start >> 32 ? 64 : 32;
	} else if (!build_id->size) {
		id.device = mmap->mmap.device;
		id.inode = mmap->mmap.inode;
	}
	return id;
}

int file_id__compare(const void *a, const void *b)
{
	const struct file_id *left = a, *right = b;
	int order;

	if (left->inode != right->inode)
		return left->inode < right->inode ? -1 : 1;
	if (left->device != right->device)
		return left->device < right->device ? -1 : 1;
	if (left->vdso_bits != right->vdso_bits)
		return left->vdso_bits < right->vdso_bits ? -1 : 1;
	order = build_id__compare(&left->build_id, &right->build_id);
	return order ?: strcmp(left->path, right->path);
}

bool finder__is_too_new(const struct finder *finder, const struct file_id *id,
			const struct stat *status)
{
	/* The ctime also shows an older file that was moved in. Under --symfs, all files were. */
	const struct timespec *changed = *finder->symfs ? &status->st_mtim : &status->st_ctim;

	return finder->recorded.tv_sec && !id->build_id.size && !id->vdso_bits &&
	       (ascending(changed->tv_sec, finder->recorded.tv_sec) ?:
			ascending(changed->tv_nsec, finder->recorded.tv_nsec)) > 0;
}

static void begin(struct file_search *search, const struct finder *finder, const struct file_id *id)
{
	size_t length = strlen(id->path);

	*search = (struct file_search){ .finder = finder, .id = id, .fd = -1, .cause = -ENOENT };
	search->deleted = length > strlen(DELETED) &&
			  !strcmp(id->path + length - strlen(DELETED), DELETED);
	if (search->deleted)
		length -= strlen(DELETED);
	snprintf(search->path, sizeof(search->path), "%.*s", (int)length, id->path);
}

/* Whether a wrong file can be detected. Inode numbers are valid only on the traced machine. */
static bool can_verify(const struct file_search *search)
{
	return search->id->build_id.size || (search->finder->live && search->id->inode);
}

static int verify(const struct file_search *search, int fd, struct build_id *found)
{
	const struct file_id *id = search->id;
	struct stat status;

	if (fd < 0)
		return fd;
	/* A debug file has the build ID of the real one, and none of its code. */
	if (elffile__section_type(fd, ".text") == SHT_NOBITS)
		return -ENOEXEC;
	elffile__build_id(fd, found);
	if (id->build_id.size)
		return build_id__compare(found, &id->build_id) ? -ESTALE : 0;
	/*
	 * Ignore the device: on overlayfs and btrfs, stat() and the mapping report different ones.
	 */
	if (can_verify(search) && (fstat(fd, &status) || status.st_ino != id->inode))
		return -ESTALE;
	return 0;
}

/* Take @fd if it is the right file. If not, and it was at the file's @own_path, note why. */
static bool offer(struct file_search *search, int fd, bool own_path)
{
	struct build_id found = {};
	int err = verify(search, fd, &found);

	if (!err) {
		search->fd = fd;
		return true;
	}
	if (own_path) {
		search->cause = err;
		search->other = found;
	}
	io__close(&fd);
	return false;
}

static bool try_process(struct file_search *search, const struct mapper *mapper)
{
	const char *path = search->path;

	if (path[0] != '/' || !(search->finder->live || can_verify(search)))
		return false;
	/* By now the process may have something else at those addresses. */
	if (can_verify(search) && offer(search,
					io__open("/proc/%d/map_files/%" PRIx64 "-%" PRIx64,
						 mapper->pid, mapper->start, mapper->end),
					false))
		return true;
	if (!can_verify(search) && search->deleted)
		return false;
	return offer(search, io__open("/proc/%d/root%s", mapper->pid, path), false) ||
	       (can_verify(search) &&
		(offer(search, io__open("/proc/%d/exe", mapper->pid), false) ||
		 offer(search, io__open("/proc/%d/root%s", mapper->parent, path), false)));
}

static bool try_path(struct file_search *search)
{
	const char *symfs = search->finder->symfs, *path = search->path;

	if (path[0] == '[' || (search->deleted && !can_verify(search)))
		return false;
	return offer(search, io__open("%s%s", symfs, path), true) ||
	       (*symfs && can_verify(search) && offer(search, io__open("%s", path), false));
}

static bool try_vdso(struct file_search *search)
{
	unsigned int bits = search->id->vdso_bits;
	const struct vdso_image *kept = &search->finder->vdso[bits == 64];
	struct vdso_image own;
	bool found;

	if (kept->bytes) {
		search->fd = io__from_memory(kept->bytes, kept->size);
		return search->fd >= 0;
	}
	if (host__vdso(bits, &own))
		return false;
	found = offer(search, io__from_memory(own.bytes, own.size), true);
	free(own.bytes);
	return found;
}

static int open_by_build_id(const char *root, const char *directory, const struct build_id *id,
			    const char *separator, const char *suffix)
{
	char text[BUILD_ID_TEXT];

	build_id__format(id, text);
	return io__open("%s%s/.build-id/%.2s/%s%s%s", root, directory, text, text + 2, separator,
			suffix);
}

int finder__open_cached(const struct finder *finder, const struct build_id *id, const char *name)
{
	const char *const caches[][2] = {
		{ *finder->symfs ? finder->symfs : NULL, "/.debug" },
		{ secure_getenv("PERF_BUILDID_DIR"), "" },
		{ secure_getenv("HOME"), "/.debug" },
	};
	int fd = -ENOENT;

	for (size_t i = 0; fd < 0 && id->size && i < ARRAY_SIZE(caches); i++)
		if (caches[i][0])
			fd = open_by_build_id(caches[i][0], caches[i][1], id, "/", name);
	return fd;
}

static bool try_build_id(struct file_search *search)
{
	const struct finder *finder = search->finder;
	const struct build_id *id = &search->id->build_id;
	const char *name = search->id->vdso_bits ? "vdso" : "elf";

	return id->size &&
	       (offer(search, finder__open_cached(finder, id, name), false) ||
		offer(search, open_by_build_id(finder->symfs, DEBUG_DIR, id, "", ""), false) ||
		offer(search, debuginfod__open(id, false), false));
}

int finder__pin(const struct finder *finder, const struct file_id *id, const struct mapper *mapper)
{
	struct file_search search;

	begin(&search, finder, id);
	if ((finder->pins && offer(&search, pins__open(finder->pins, id), false)) ||
	    try_process(&search, mapper) || try_path(&search))
		return search.fd;
	return search.cause;
}

static int explain(const struct file_search *search, struct rtit_error *error)
{
	static const char remedy[] = "name a directory that holds the traced file with --symfs";
	char wanted[BUILD_ID_TEXT], found[BUILD_ID_TEXT];
	const struct file_id *id = search->id;

	build_id__format(&id->build_id, wanted);
	build_id__format(&search->other, found);
	if (id->vdso_bits)
		return error__set(
			error, ENOENT,
			"the trace does not hold its %u-bit vDSO (build ID %s), and this machine has no matching one; record with rtit, or bring ~/.debug from the traced machine",
			id->vdso_bits, wanted);
	if (search->path[0] == '[')
		return error__set(error, ENOENT, "the kernel made this code, and no file holds it");
	if (search->cause == -ESTALE && id->build_id.size)
		return error__set(
			error, ESTALE,
			"the file has build ID %s, but the traced one had %s; %s, or add it with perf buildid-cache",
			found, wanted, remedy);
	if (search->cause == -ESTALE || search->deleted)
		return error__set(error, ESTALE, "the traced file has been deleted or replaced; %s",
				  id->build_id.size ? remedy : "keep it until it has been decoded");
	return error__set(error, -search->cause, "cannot open the file%s%s: %s; %s",
			  *search->finder->symfs ? " under " : "", search->finder->symfs,
			  io__strerror(search->cause), remedy);
}

int finder__open(const struct finder *finder, const struct file_id *id, const struct mapper *mapper,
		 struct rtit_error *error)
{
	struct file_search search;

	begin(&search, finder, id);
	if ((id->vdso_bits ? try_vdso(&search) :
			     try_path(&search) || try_process(&search, mapper)) ||
	    try_build_id(&search))
		return search.fd;
	return explain(&search, error);
}

struct debug_search {
	struct build_id build_id;
	u32 checksum; /* from .gnu_debuglink, for a file without a build ID */
	const char *section;
	int fd;
};

/* The CRC-32 of ISO 3309, as objcopy computes it. */
static u32 checksum(int fd)
{
	u32 table[256], crc = ~0U;
	u8 buffer[16384];
	ssize_t size;

	for (u32 i = 0; i < ARRAY_SIZE(table); i++) {
		table[i] = i;
		for (int bit = 0; bit < 8; bit++)
			table[i] = table[i] >> 1 ^ (table[i] & 1 ? 0xedb88320 : 0);
	}
	while ((size = read(fd, buffer, sizeof(buffer))) > 0)
		for (ssize_t i = 0; i < size; i++)
			crc = table[(crc ^ buffer[i]) & 0xff] ^ crc >> 8;
	return ~crc;
}

static bool offer_debug(struct debug_search *search, int fd)
{
	struct build_id found;

	elffile__build_id(fd, &found);
	if (elffile__section_type(fd, search->section) != SHT_NULL &&
	    (search->build_id.size ? !build_id__compare(&found, &search->build_id) :
				     checksum(fd) == search->checksum)) {
		search->fd = fd;
		return true;
	}
	io__close(&fd);
	return false;
}

static bool try_debug_root(struct debug_search *search, const char *root, const char *path,
			   const char *link)
{
	const char *slash = strrchr(path, '/');
	int dir = slash ? (int)(slash - path) + 1 : 0;

	if (search->build_id.size &&
	    offer_debug(search, open_by_build_id(root, DEBUG_DIR, &search->build_id, "", ".debug")))
		return true;
	return link &&
	       (offer_debug(search, io__open("%s%.*s%s", root, dir, path, link)) ||
		offer_debug(search, io__open("%s%.*s.debug/%s", root, dir, path, link)) ||
		offer_debug(search, io__open("%s" DEBUG_DIR "%.*s%s", root, dir, path, link)));
}

int finder__open_debug(const struct finder *finder, int fd, const char *path, s32 pid,
		       const char *section)
{
	struct debug_search search = { .section = section, .fd = -ENOENT };
	const struct build_id *id = &search.build_id;
	Elf *elf = elffile__begin(fd);
	const char *link = elf ? dwelf_elf_gnu_debuglink(elf, &search.checksum) : NULL;
	char container[32];

	elffile__build_id(fd, &search.build_id);
	snprintf(container, sizeof(container), "/proc/%d/root", pid);
	if (!(*finder->symfs && try_debug_root(&search, finder->symfs, path, link)) &&
	    !try_debug_root(&search, "", path, link) &&
	    !try_debug_root(&search, container, path, link) && id->size &&
	    !offer_debug(&search, finder__open_cached(finder, id, "debug")) &&
	    !offer_debug(&search, finder__open_cached(finder, id, "elf")))
		offer_debug(&search, debuginfod__open(id, true));
	elf_end(elf);
	return search.fd;
}

// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>
#include "image/elffile.h"
#include "image/pins.h"
#include "util/digest.h"
#include "util/file.h"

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

struct build_id file_id__key(const struct file_id *id, const struct recording_id *recording)
{
	struct {
		struct recording_id recording;
		u64 numbers[3];
		u8 build_id[BUILD_ID_MAX];
		char path[PATH_MAX];
	} all = { *recording, { id->device, id->inode, id->vdso_bits }, {}, "" };
	struct build_id key = { .size = DIGEST_SIZE };
	size_t length = strnlen(id->path, sizeof(all.path));

	memcpy(all.build_id, id->build_id.bytes, id->build_id.size);
	memcpy(all.path, id->path, length);
	digest__bytes(&all, offsetof(typeof(all), path) + length, key.bytes);
	return key;
}

static bool is_too_new(const struct finder *finder, const struct file_id *id, int fd)
{
	struct stat status;
	/* The ctime also shows an older file that was moved in. Under --symfs, all files were. */
	const struct timespec *changed = *finder->symfs ? &status.st_mtim : &status.st_ctim;

	return finder->recorded.tv_sec && !id->build_id.size && !id->vdso_bits &&
	       !fstat(fd, &status) && timespec__compare(changed, &finder->recorded) > 0;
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
	       (*symfs && offer(search, io__open("%s/%s", symfs, basename(path)), false)) ||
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
	if ((*search->finder->other_release && !search->id->build_id.size) ||
	    host__vdso(bits, &own))
		return false;
	found = offer(search, io__from_memory(own.bytes, own.size), true);
	free(own.bytes);
	return found;
}

int finder__open_by_build_id(const char *root, const char *directory, const struct build_id *id,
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
		{ finder->directory, "/.debug" },
		{ secure_getenv("PERF_BUILDID_DIR"), "" },
		{ secure_getenv("HOME"), "/.debug" },
	};
	int fd = -ENOENT;

	for (size_t i = 0; fd < 0 && id->size && i < ARRAY_SIZE(caches); i++)
		if (caches[i][0])
			fd = finder__open_by_build_id(caches[i][0], caches[i][1], id, "/", name);
	return fd;
}

static bool try_build_id(struct file_search *search)
{
	const struct finder *finder = search->finder;
	const struct build_id *id = &search->id->build_id;
	const char *name = search->id->vdso_bits ? "vdso" : "elf";

	return id->size &&
	       (offer(search, finder__open_cached(finder, id, name), false) ||
		offer(search, finder__open_by_build_id(finder->symfs, DEBUG_DIR, id, "", ""),
		      false) ||
		offer(search, debuginfod__open(id, false), false));
}

static bool try_pins(struct file_search *search)
{
	struct pins *pins = search->finder->pins;

	return pins && offer(search, pins__open(pins, search->id), false);
}

int finder__pin(const struct finder *finder, const struct file_id *id, const struct mapper *mapper)
{
	struct file_search search;

	begin(&search, finder, id);
	if (try_pins(&search) || try_process(&search, mapper) || try_path(&search))
		return search.fd;
	return search.cause;
}

static int explain(const struct file_search *search, struct rtit_error *error)
{
	static const char remedy[] = "name a directory that holds the traced file with " SAY_SYMFS;
	char wanted[BUILD_ID_TEXT], found[BUILD_ID_TEXT];
	const struct file_id *id = search->id;

	build_id__format(&id->build_id, wanted);
	build_id__format(&search->other, found);
	if (id->vdso_bits && *search->finder->other_release && !id->build_id.size)
		return error__set(
			error, ENOENT,
			"the trace is from Linux %s, which this machine does not run, and has neither its vDSO nor the build ID of that; decode it there, or record with rtit",
			search->finder->other_release);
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

int finder__open_archived(const struct finder *finder, struct found_file *file,
			  struct rtit_error *error)
{
	const struct member_header *member =
		finder->archive ? archive__find(finder->archive, file->kind, &file->key) : NULL;

	if (!member)
		return -ENOENT;
	file->modified = member->flags & MEMBER_MODIFIED;
	return archive__unpack(finder->archive, member, error);
}

int finder__report(const struct finder *finder, const struct found_file *file)
{
	if (finder->observer)
		finder->observer->found(finder->observer, file);
	return file->fd;
}

/* A copy in the trace's archive or one that its recorder cached for it alone. */
static struct found_file open_copy(const struct finder *finder, const struct file_id *id,
				   struct rtit_error *error)
{
	struct found_file file = { MEMBER_CODE, file_id__key(id, &finder->recording),
				   .path = id->path };

	file.fd = finder__open_archived(finder, &file, error);
	if (file.fd == -ENOENT && !finder->live)
		file.fd = finder__open_cached(finder, &file.key, "elf");
	return file;
}

int finder__open(const struct finder *finder, const struct file_id *id, const struct mapper *mapper,
		 bool *modified, struct rtit_error *error)
{
	struct found_file file;
	struct file_search search;
	bool unpacking_failed;

	error->message[0] = '\0';
	file = open_copy(finder, id, error);
	unpacking_failed = error->message[0];
	begin(&search, finder, id);
	if (offer(&search, file.fd, false) || try_pins(&search)) {
		file.fd = search.fd;
	} else if (unpacking_failed && !id->build_id.size) {
		file.problem = error->message;
	} else if ((id->vdso_bits ? try_vdso(&search) :
				    try_path(&search) || try_process(&search, mapper)) ||
		   try_build_id(&search)) {
		file.fd = search.fd;
		file.modified = is_too_new(finder, id, file.fd);
	} else {
		file.fd = unpacking_failed ? file.fd : explain(&search, error);
		file.problem = error->message;
	}
	*modified = file.modified;
	return finder__report(finder, &file);
}

int finder__open_perf_map(const struct finder *finder, const char *path)
{
	struct rtit_error error = {};
	struct found_file file = open_copy(finder, &(struct file_id){ .path = path }, &error);

	if (error.message[0])
		return file.fd;
	if (file.fd < 0 && *finder->symfs)
		file.fd = io__open("%s%s", finder->symfs, path);
	if (file.fd < 0 && *finder->symfs)
		file.fd = io__open("%s/%s", finder->symfs, basename(path));
	/* Anyone can write to /tmp, so a link there must not lead us to another file. */
	if (file.fd < 0)
		file.fd = io__open_at(AT_FDCWD, path, O_NOFOLLOW);
	return finder__report(finder, &file);
}

int finder__open_kernel(const struct finder *finder, const char *dir, enum member_kind kind)
{
	struct found_file file = { kind, .path = kind == MEMBER_KCORE ? "kcore" : "kallsyms" };
	struct rtit_error ignored;

	if (!strcmp(dir, "/proc"))
		return io__open("/proc/%s", file.path);
	file.fd = finder->archive ? finder__open_archived(finder, &file, &ignored) :
				    io__open("%s/%s", dir, file.path);
	return finder__report(finder, &file);
}

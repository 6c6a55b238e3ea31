// SPDX-License-Identifier: GPL-2.0
/*
 * A file is DIR/PATH/ID/elf, and DIR/.build-id/ID is a link to its directory. Anyone can give a
 * file any build ID, so an entry is never replaced by other contents. For those, as for a file
 * without a build ID, the directory is named by a hash of the contents, and each recording adds its
 * own link. Unlike perf, rtit makes no hard link, which would change if the original were
 * overwritten.
 */
#include <fcntl.h>
#include <ftw.h>
#include <stdarg.h>
#include <sys/sendfile.h>
#include <unistd.h>
#include "image/build_id_cache.h"
#include "image/elffile.h"
#include "util/digest.h"
#include "util/file.h"

#define OPEN_DIRS     8
#define MAX_FILE_SIZE ((off_t)BIT(32))

struct addition {
	const struct build_id_cache *cache;
	const struct recording_id *recording;
	u64 room;
	size_t failed;
	struct rtit_error first_failure;
};

bool build_id_cache__init(struct build_id_cache *cache)
{
	const char *named = secure_getenv("PERF_BUILDID_DIR"), *home = secure_getenv("HOME");

	*cache = (struct build_id_cache){ .mode = 0700, .room = UINT64_MAX };
	if (named && *named)
		snprintf(cache->dir, sizeof(cache->dir), "%s", named);
	else if (home && *home)
		snprintf(cache->dir, sizeof(cache->dir), "%s/.debug", home);
	return cache->dir[0];
}

static int copy(int from, off_t size, const char *path, mode_t mode)
{
	char *temporary = file__temporary_name(path);
	int to = temporary ? mkostemp(temporary, O_CLOEXEC) : -1, err = to < 0 ? -errno : 0;

	for (off_t done = 0; !err && done < size;) {
		ssize_t sent = sendfile(to, from, &done, size - done);

		if (sent <= 0)
			err = sent ? -errno : -ESTALE;
	}
	if (to >= 0) {
		if (!err && fchmod(to, mode & 0666))
			err = -errno;
		if (close(to) || (!err && rename(temporary, path)))
			err = err ?: -errno;
		if (err)
			unlink(temporary);
	}
	free(temporary);
	return err;
}

static int touch(const struct build_id_cache *cache, const char *path)
{
	return cache->is_pruned && utimensat(AT_FDCWD, path, NULL, AT_SYMLINK_NOFOLLOW) ? -errno :
											  0;
}

__printf(2, 3) static int print_path(char path[PATH_MAX], const char *format, ...)
{
	va_list args;
	int length;

	va_start(args, format);
	length = vsnprintf(path, PATH_MAX, format, args);
	va_end(args);
	return length < PATH_MAX ? 0 : -ENAMETOOLONG;
}

static int link_of(const struct build_id_cache *cache, const struct build_id *key,
		   char link[PATH_MAX])
{
	char text[BUILD_ID_TEXT];

	build_id__format(key, text);
	return print_path(link, "%s/.build-id/%.2s/%s", cache->dir, text, text + 2);
}

/* The file that is being added. */
struct original {
	const char *name;
	int fd;
	off_t size;
	struct build_id build_id;
	struct build_id digest;
};

enum entry_state {
	ENTRY_ABSENT, /* or it is perf's hard link to a file that has been overwritten */
	ENTRY_SAME,
	ENTRY_DIFFERS,
};

static enum entry_state compare_entry(const char *path, const struct original *original)
{
	enum entry_state state = ENTRY_ABSENT;
	int fd = io__open("%s", path);
	u8 digest[DIGEST_SIZE];
	struct build_id id;

	elffile__build_id(fd, &id);
	if (fd >= 0 && !build_id__compare(&id, &original->build_id))
		state = lseek(fd, 0, SEEK_END) == original->size && !digest__file(fd, digest) &&
					!memcmp(digest, original->digest.bytes, sizeof(digest)) ?
				ENTRY_SAME :
				ENTRY_DIFFERS;
	io__close(&fd);
	return state;
}

/* Copy it to the directory @id, unless it is there, and link @key to that. */
static int store(const struct build_id_cache *cache, const struct original *original,
		 const struct build_id *id, const struct build_id *key)
{
	char link[PATH_MAX], target[PATH_MAX], path[PATH_MAX], text[BUILD_ID_TEXT];
	int err = link_of(cache, key, link);

	build_id__format(id, text);
	err = err ?: print_path(target, "../..%s/%s", original->name, text);
	err = err ?: print_path(path, "%s%s/%s/elf", cache->dir, original->name, text);
	err = err ?: file__make_parents(path, cache->mode);
	if (!err && compare_entry(path, original) != ENTRY_SAME)
		err = copy(original->fd, original->size, path, cache->mode);
	err = err ?: touch(cache, path);
	err = err ?: file__make_parents(link, cache->mode);
	if (err)
		return err;
	unlink(link);
	return symlink(target, link) && errno != EEXIST ? -errno : 0;
}

/* Returns 1 if the build ID leads to other contents. */
static int store_by_build_id(const struct build_id_cache *cache, const struct original *original)
{
	char link[PATH_MAX], path[PATH_MAX];
	int err = link_of(cache, &original->build_id, link) ?: print_path(path, "%s/elf", link);

	if (err)
		return err;
	switch (compare_entry(path, original)) {
	case ENTRY_ABSENT:
		return store(cache, original, &original->build_id, &original->build_id);
	case ENTRY_SAME:
		return touch(cache, link) ?: touch(cache, path);
	default:
		return 1;
	}
}

static int add(struct addition *addition, const struct file_id *id, int fd)
{
	const struct build_id key = file_id__key(id, addition->recording);
	struct original original = { id->path, fd, .digest.size = DIGEST_SIZE };
	struct stat status;
	int err;

	elffile__build_id(fd, &original.build_id);
	if (fstat(fd, &status) || strstr(id->path, "/../") ||
	    (id->build_id.size && build_id__compare(&original.build_id, &id->build_id)))
		return -ESTALE;
	/* A JIT's shared memory no longer has the code that ran, and may be huge. */
	if (!strncmp(id->path, "/memfd:", strlen("/memfd:")) &&
	    elffile__section_type(fd, ".text") == SHT_NULL)
		return 0;
	original.size = status.st_size;
	if (original.size > MAX_FILE_SIZE)
		return -EFBIG;
	if ((u64)original.size > addition->room)
		return -EDQUOT;
	addition->room -= original.size;
	err = digest__file(fd, original.digest.bytes);
	if (!err)
		err = id->build_id.size ? store_by_build_id(addition->cache, &original) : 1;
	return err <= 0 ? err : store(addition->cache, &original, &original.digest, &key);
}

static void visit(void *context, const struct file_id *id, int fd)
{
	struct addition *addition = context;
	int err = fd < 0 ? fd : add(addition, id, fd);

	if (err && !addition->failed++)
		error__format(&addition->first_failure, "%s: %s", id->path,
			      err == -ESTALE ? "it has been overwritten" : io__strerror(err));
}

int build_id_cache__add(const struct build_id_cache *cache, struct pins *pins,
			const struct recording_id *recording, struct rtit_error *error)
{
	struct addition addition = { cache, recording, cache->room, 0, {} };
	bool all = pins__visit(pins, visit, &addition);

	if (addition.failed)
		return error__set(error, EIO, "%zu %s not kept in the build-ID cache %s (%s)",
				  addition.failed, addition.failed == 1 ? "file is" : "files are",
				  cache->dir, addition.first_failure.message);
	if (!all)
		return error__set(error, EMFILE,
				  "some files are not kept in the build-ID cache; "
				  "raise the limit on open files (" SAY_LIMIT_NOFILE ")");
	return 0;
}

static _Thread_local struct timespec pruned_before;

static int prune_one(const char *path, const struct stat *status, int type,
		     struct FTW *where __maybe_unused)
{
	if (type == FTW_DP)
		rmdir(path);
	else if (timespec__compare(&status->st_mtim, &pruned_before) < 0)
		unlink(path);
	return 0;
}

void build_id_cache__prune(const char *dir, struct timespec time)
{
	pruned_before = time;
	nftw(dir, prune_one, OPEN_DIRS, FTW_PHYS | FTW_DEPTH);
}

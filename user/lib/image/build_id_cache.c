// SPDX-License-Identifier: GPL-2.0
/*
 * A file is DIR/PATH/ID/elf, and DIR/.build-id/ID is a link to its directory. For a file without a
 * build ID, the directory is named by a hash of its contents, and each recording adds a link.
 * Unlike perf, rtit makes no hard link, which would change if the original were overwritten.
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

#define OPEN_DIRS 8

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

static int touch(const char *path)
{
	return utimensat(AT_FDCWD, path, NULL, AT_SYMLINK_NOFOLLOW) ? -errno : 0;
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

/* A stripped file has the build ID of the whole one, so the larger is kept. */
static bool is_cached(const char *path, off_t size)
{
	struct stat status;

	return !stat(path, &status) && status.st_size >= size;
}

static int store(const struct build_id_cache *cache, const char *name, int fd, off_t size,
		 const struct build_id *key, const struct build_id *contents)
{
	char link[PATH_MAX], target[PATH_MAX], path[PATH_MAX], text[BUILD_ID_TEXT];
	int err;

	build_id__format(key, text);
	err = print_path(link, "%s/.build-id/%.2s/%s", cache->dir, text, text + 2) ?:
		      print_path(path, "%s/elf", link);
	if (err)
		return err;
	if (is_cached(path, size))
		return touch(link) ?: touch(path);

	build_id__format(contents, text);
	err = print_path(target, "../..%s/%s", name, text);
	err = err ?: print_path(path, "%s%s/%s/elf", cache->dir, name, text);
	err = err ?: file__make_parents(path, cache->mode);
	err = err ?: is_cached(path, size) ? touch(path) : copy(fd, size, path, cache->mode);
	err = err ?: file__make_parents(link, cache->mode);
	if (err)
		return err;
	unlink(link);
	return symlink(target, link) && errno != EEXIST ? -errno : 0;
}

static int add(struct addition *addition, const struct file_id *id, int fd)
{
	const struct build_id key = file_id__key(id, addition->recording);
	struct build_id contents;
	struct stat status;
	int err = 0;

	elffile__build_id(fd, &contents);
	if (fstat(fd, &status) || strstr(id->path, "/../") ||
	    (id->build_id.size && build_id__compare(&contents, &id->build_id)))
		return -ESTALE;
	/* A JIT's shared memory no longer has the code that ran, and may be huge. */
	if (!strncmp(id->path, "/memfd:", strlen("/memfd:")) &&
	    elffile__section_type(fd, ".text") == SHT_NULL)
		return 0;
	if ((u64)status.st_size > addition->room)
		return -EDQUOT;
	addition->room -= status.st_size;
	if (!contents.size) {
		contents.size = DIGEST_SIZE;
		err = digest__file(fd, contents.bytes);
	}
	return err ?: store(addition->cache, id->path, fd, status.st_size, &key, &contents);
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
		return error__set(
			error, EMFILE,
			"some files are not kept in the build-ID cache; raise the limit on open files (ulimit -n)");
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

// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <ftw.h>
#include <inttypes.h>
#include <libgen.h>
#include <pthread.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include "util/escape.h"
#include "export/mark.h"
#include "image/build_id_cache.h"
#include "image/io.h"
#include "perfdata/reader.h"
#include "rtitd/log.h"
#include "rtitd/privileges.h"
#include "rtitd/store.h"
#include "util/file.h"
#include "util/vec.h"

#define PARTIAL "/.partial"
#define CACHE	".debug"
/* Only what has such a name is listed, served or removed. The names sort by time. */
#define PATTERN	   "+([0-9])T+([0-9]).+([0-9])Z-*.data"
#define OPEN_DIRS  8
#define DIR_LENGTH (PATH_MAX - 2 * NAME_MAX)

struct stored_snapshot {
	char name[NAME_MAX + 1];
	u64 size;
	struct timespec written; /* zero if unknown */
};

struct snapshots {
	struct stored_snapshot *items;
	size_t len;
	size_t cap;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char directory[DIR_LENGTH];
static u64 quota;
static int partial_fd = -1; /* locked, to keep a second daemon out */

/* A snapshot with kernel code is a directory, as perf has it, so these walk a tree. */
static _Thread_local u64 measured;

static int measure_one(const char *path __maybe_unused, const struct stat *status, int type,
		       struct FTW *where __maybe_unused)
{
	measured += type == FTW_F ? status->st_size : 0;
	return 0;
}

static u64 measure(const char *path)
{
	measured = 0;
	nftw(path, measure_one, OPEN_DIRS, FTW_PHYS);
	return measured;
}

static int remove_inside(const char *path, const struct stat *status __maybe_unused,
			 int type __maybe_unused, struct FTW *where)
{
	return where->level ? remove(path) : 0;
}

static int empty(const char *path)
{
	return nftw(path, remove_inside, OPEN_DIRS, FTW_PHYS | FTW_DEPTH);
}

static int seal_one(const char *path, const struct stat *status __maybe_unused, int type,
		    struct FTW *where __maybe_unused)
{
	int fd = open(path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
	int err = fd < 0 || fchmod(fd, privileges__mode(type == FTW_F ? 0640 : 0750)) || fsync(fd);

	io__close(&fd);
	return -err;
}

static void path_of(char path[PATH_MAX], const char *subdirectory, const char *name)
{
	snprintf(path, PATH_MAX, "%s%.16s/%.255s", directory, subdirectory, name);
}

static int is_snapshot(const struct dirent *entry)
{
	return !fnmatch(PATTERN, entry->d_name, FNM_EXTMATCH);
}

static int scan(struct snapshots *snapshots)
{
	struct dirent **entries = NULL;
	int count = scandir(directory, &entries, is_snapshot, alphasort);
	int err = count < 0 && errno != ENOENT ? -errno : 0;
	struct stat status;
	char path[PATH_MAX];

	for (int i = 0; i < count; i++) {
		struct stored_snapshot *snapshot = vec_push(snapshots);

		path_of(path, "", entries[i]->d_name);
		if (snapshot) {
			snprintf(snapshot->name, sizeof(snapshot->name), "%s", entries[i]->d_name);
			snapshot->size = measure(path);
			if (!stat(path, &status))
				snapshot->written = status.st_mtim;
		} else {
			err = -ENOMEM;
		}
		free(entries[i]);
	}
	free(entries);
	return err;
}

/*
 * Drop the files that none of the snapshots from @first on needs, and return the size of the rest.
 * A snapshot is written before its files are cached, but not always in the order of the names.
 */
static u64 prune_cache(const struct snapshots *snapshots, size_t first)
{
	struct timespec oldest = { .tv_sec = INT64_MAX };
	char path[PATH_MAX];

	for (size_t i = first; i < snapshots->len; i++)
		if (timespec__compare(&snapshots->items[i].written, &oldest) < 0)
			oldest = snapshots->items[i].written;
	path_of(path, "", CACHE);
	build_id_cache__prune(path, oldest);
	return measure(path);
}

/* Remove the oldest until @room more bytes fit, but not @spared or later ones. Under the lock. */
static void make_room(u64 room, const char *spared)
{
	struct snapshots snapshots = {};
	char path[PATH_MAX];
	u64 cached;

	if (scan(&snapshots)) {
		vec_free(&snapshots);
		return;
	}
	vec_for_each(snapshot, &snapshots)
		room += snapshot->size;
	cached = prune_cache(&snapshots, 0);
	vec_for_each(snapshot, &snapshots) {
		if (room + cached <= quota || (spared && !strcmp(snapshot->name, spared)))
			break;
		path_of(path, "", snapshot->name);
		if (file__remove_tree(path)) {
			log__line(LOG_ERR, "cannot remove %s: %m", path);
			continue;
		}
		log__line(LOG_INFO, "removed snapshot %s, to stay under the quota", snapshot->name);
		room -= snapshot->size;
		cached = prune_cache(&snapshots, snapshot + 1 - snapshots.items);
	}
	vec_free(&snapshots);
}

/* Under the lock. The files may take half of the quota, as far as the snapshot leaves that. */
static void cache_files(const struct snapshot_files *files, const char *name, u64 snapshot_size)
{
	struct build_id_cache cache = { .mode = privileges__mode(0750),
					.room = MIN(quota / 2, quota - snapshot_size),
					.is_pruned = true };
	struct rtit_error why;

	if (!files->pins)
		return;
	path_of(cache.dir, "", CACHE);
	if (build_id_cache__add(&cache, files->pins, &files->recording, &why))
		log__line(LOG_WARNING, "%s", why.message);
	make_room(0, name);
}

void store__configure(const char *dir, u64 bytes)
{
	snprintf(directory, sizeof(directory), "%s", dir);
	quota = bytes;
}

void store__set_quota(u64 bytes)
{
	pthread_mutex_lock(&lock);
	quota = bytes;
	if (partial_fd >= 0)
		make_room(0, NULL);
	pthread_mutex_unlock(&lock);
}

static bool make_directory(const char *path, mode_t mode)
{
	return mkdir(path, mode) ? errno == EEXIST : !chmod(path, mode);
}

static int prepare(struct rtit_error *error)
{
	char parent[DIR_LENGTH], partial[PATH_MAX];
	int err = 0;

	memcpy(parent, directory, sizeof(parent));
	path_of(partial, PARTIAL, "");
	if (make_directory(dirname(parent), 0755) &&
	    make_directory(directory, privileges__mode(0750)) && make_directory(partial, 0700)) {
		path_of(partial, "", &PARTIAL[1]);
		partial_fd = open(partial, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	}
	if (partial_fd >= 0 && flock(partial_fd, LOCK_EX | LOCK_NB))
		err = error__set(
			error, EEXIST,
			"another rtitd keeps its snapshots in %s; set another snapshot-dir",
			directory);
	else if (partial_fd < 0 || empty(partial))
		err = error__set(
			error, EIO,
			"cannot keep snapshots in %s: %m; set snapshot-dir in rtitd's configuration",
			directory);
	if (err)
		io__close(&partial_fd);
	else
		make_room(0, NULL);
	return err;
}

int store__prepare(struct rtit_error *error)
{
	int err;

	pthread_mutex_lock(&lock);
	err = partial_fd < 0 ? prepare(error) : 0;
	pthread_mutex_unlock(&lock);
	return err;
}

static void make_name(const char *label, char name[NAME_MAX])
{
	struct timespec now;
	char stamp[32];
	struct tm utc;

	clock_gettime(CLOCK_REALTIME, &now);
	strftime(stamp, sizeof(stamp), "%Y%m%dT%H%M%S", gmtime_r(&now.tv_sec, &utc));
	snprintf(name, NAME_MAX, "%s.%06ldZ-%s.data", stamp, now.tv_nsec / 1000, label);
}

static int keep(const char *partial, const char *name, const struct snapshot_files *files,
		struct rtit_error *error)
{
	u64 size = measure(partial);
	char path[PATH_MAX];
	int err = 0;

	path_of(path, "", name);
	if (nftw(partial, seal_one, OPEN_DIRS, FTW_PHYS))
		return error__set(error, EIO, "cannot write %s: %m", partial);
	pthread_mutex_lock(&lock);
	if (size > quota) {
		err = error__set(error, EDQUOT,
				 "a snapshot of %" PRIu64
				 " bytes does not fit in the quota of %" PRIu64
				 "; raise snapshot-quota, or lower buffer-size",
				 size, quota);
	} else {
		make_room(size, NULL);
		if (rename(partial, path))
			err = error__set(error, EIO, "cannot create %s: %m", path);
		else
			cache_files(files, name, size);
	}
	pthread_mutex_unlock(&lock);
	return err;
}

int store__add(const char *label, snapshot_writer *write, void *context, char name[NAME_MAX],
	       struct rtit_error *error)
{
	struct snapshot_files files = {};
	char partial[PATH_MAX];
	int err;

	make_name(label, name);
	path_of(partial, PARTIAL, name);
	err = write(context, partial, &files, error) ?: keep(partial, name, &files, error);
	if (err)
		file__remove_tree(partial);
	return err;
}

/* The notes come first in the file. */
static bool read_mark(const char *path, struct trigger_mark *mark)
{
	struct rtit_error ignored;
	struct reader reader;
	struct record record;
	bool found;

	if (!reader__open(&reader, path, -1, &ignored))
		while (!reader.meta.has_mark && !reader.meta.has_trace &&
		       reader__next(&reader, &record) > 0)
			;
	found = reader.meta.has_mark;
	*mark = reader.meta.mark;
	reader__close(&reader);
	return found;
}

json_t *store__describe(const char *name)
{
	char path[PATH_MAX], label[NAME_MAX], cause[MARK_SUMMARY_SIZE];
	const char *after_time = strchr(name, '-') + 1;
	struct trigger_mark mark;
	bool marked;

	path_of(path, "", name);
	snprintf(label, sizeof(label), "%.*s", (int)(strlen(after_time) - strlen(".data")),
		 after_time);
	marked = read_mark(path, &mark);
	mark__summarise(&mark, cause);
	return json_pack("{so so sI so sb so*}", "name", escape__json(name), "path",
			 escape__json(path), "bytes", (json_int_t)measure(path), "capture",
			 escape__json(label), "triggered", marked && mark.kind != TRIGGER_DEMAND,
			 "cause", marked ? escape__json(cause) : NULL);
}

json_t *store__list(void)
{
	struct snapshots snapshots = {};
	json_t *list = json_array();
	int err = scan(&snapshots);

	vec_for_each(snapshot, &snapshots)
		err |= json_array_append_new(list, store__describe(snapshot->name));
	vec_free(&snapshots);
	if (!err)
		return list;
	json_decref(list);
	return NULL;
}

int store__open(const char *name)
{
	DIR *listing = opendir(directory);
	const struct dirent *entry;
	int fd = -ENOENT;

	/* What is opened comes from the listing; the client's text is only compared with that. */
	while (listing && fd == -ENOENT && (entry = readdir(listing)))
		if (is_snapshot(entry) && !strcmp(entry->d_name, name))
			fd = io__open_at(dirfd(listing), entry->d_name, O_NOFOLLOW);
	if (listing)
		closedir(listing);
	return fd == -IO_NOT_REGULAR ? -EISDIR : fd;
}

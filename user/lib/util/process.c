// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>
#include "util/file.h"
#include "util/map.h"
#include "util/parse.h"
#include "util/process.h"

/* As proc(5) numbers them. */
#define FIELD_NAME	 2
#define FIELD_STATE	 3
#define FIELD_PARENT	 4
#define FIELD_START_TIME 22

bool process__status(s32 pid, struct process_status *status)
{
	char text[1024], *at = NULL;

	/* The name may hold spaces and brackets of its own. */
	if (file__read(text, sizeof(text), "/proc/%d/stat", pid) > 0)
		at = strrchr(text, ')');
	for (int field = FIELD_NAME + 1; at && field <= FIELD_START_TIME; field++) {
		at = strchr(at + 1, ' ');
		if (at && field == FIELD_STATE)
			status->zombie = at[1] == 'Z';
		if (at && field == FIELD_PARENT)
			status->parent = (s32)strtol(at, NULL, 10);
	}
	if (at)
		status->start_time = strtoull(at, NULL, 10);
	return at;
}

const char *process__split_path(const char *path, s32 *pid)
{
	char *rest = NULL;
	long number = strncmp(path, "/proc/", strlen("/proc/")) ?
			      0 :
			      strtol(path + strlen("/proc/"), &rest, 10);

	if (number <= 0 || number > INT32_MAX || strncmp(rest, "/root/", strlen("/root/")))
		return path;
	*pid = (s32)number;
	return rest + strlen("/root");
}

/* The path of a descriptor is from this process's root if that holds the file, as for a chroot. */
static int name_file(int fd, const char *root, char found[PATH_MAX])
{
	char link[32], name[PATH_MAX] = "";

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	if (readlink(link, name, sizeof(name) - 1) < 0)
		return -errno;
	if (snprintf(found, PATH_MAX, "%s%s", file__is_same(name, link) ? "" : root, name) >=
	    PATH_MAX)
		return -ENAMETOOLONG;
	return 0;
}

/* A symbolic link there must not lead out of the root. */
static int find_in_root(s32 pid, const char *path, char found[PATH_MAX])
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT };
	char root[32];
	int dir, fd, err;

	snprintf(root, sizeof(root), "/proc/%d/root", pid);
	dir = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (dir < 0)
		return -errno;
	fd = (int)syscall(SYS_openat2, dir, path, &how, sizeof(how));
	err = fd < 0 ? -errno : name_file(fd, root, found);
	if (fd >= 0)
		close(fd);
	close(dir);
	return err;
}

int process__find_file(s32 pid, const char *path, char found[PATH_MAX])
{
	const char *inside = process__split_path(path, &pid);

	if (inside != path)
		return find_in_root(pid, inside, found);
	if (pid && path[0] == '/' && !find_in_root(pid, path, found))
		return 0;
	return realpath(path, found) ? 0 : -errno;
}

int pids__add(struct pids *pids, s32 pid)
{
	s32 *slot = vec_push(pids);

	if (!slot)
		return -ENOMEM;
	*slot = pid;
	return 0;
}

bool pids__has(const struct pids *pids, s32 pid)
{
	vec_for_each(member, pids)
		if (*member == pid)
			return true;
	return false;
}

static void free_pids(void *pids)
{
	vec_free((struct pids *)pids);
	free(pids);
}

static int add_child(struct map *children, s32 parent, s32 pid)
{
	struct pids *pids = map__get(children, parent);

	if (!pids) {
		pids = calloc(1, sizeof(*pids));
		if (!pids || map__put(children, parent, pids)) {
			free(pids);
			return -ENOMEM;
		}
	}
	return pids__add(pids, pid);
}

/* A struct pids for each parent, of its children that are not in @skipped. */
static int list_children(struct map *children, const struct map *skipped)
{
	DIR *proc = opendir("/proc");
	const struct dirent *entry;
	int err = 0;

	while (!err && proc && (entry = readdir(proc))) {
		struct process_status status;
		u64 pid;

		if (parse__number(entry->d_name, &pid) && !map__get(skipped, pid) &&
		    process__status((s32)pid, &status) && !status.zombie)
			err = add_child(children, status.parent, (s32)pid);
	}
	if (proc)
		closedir(proc);
	return err;
}

static int add_children(struct map *children, s32 parent, struct pids *found)
{
	struct pids *pids = map__remove(children, parent);
	int err = 0;

	if (!pids)
		return 0;
	vec_for_each(pid, pids)
		err = err ?: pids__add(found, *pid);
	free_pids(pids);
	return err;
}

int process__descendants(const struct pids *roots, const struct pids *pruned, struct pids *found)
{
	struct map children = {}, skipped = {};
	size_t next = found->len;
	int err = 0;

	vec_for_each(pid, roots)
		err = err ?: map__put(&skipped, *pid, pid);
	vec_for_each(pid, pruned)
		err = err ?: map__put(&skipped, *pid, pid);
	err = err ?: list_children(&children, &skipped);
	vec_for_each(pid, roots)
		err = err ?: add_children(&children, *pid, found);
	while (!err && next < found->len)
		err = add_children(&children, found->items[next++], found);
	map__free(&children, free_pids);
	map__free(&skipped, NULL);
	return err;
}

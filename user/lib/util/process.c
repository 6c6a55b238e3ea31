// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <string.h>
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

// SPDX-License-Identifier: GPL-2.0
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include "trigger/files.h"
#include "util/file.h"
#include "util/process.h"

/*
 * @name is the path as the process sees it. Prefer it to @path, since it reads better in messages.
 */
static int add(struct code_files *files, const char *path, const char *name)
{
	const char *suffix = strstr(basename(name), ".so");
	struct code_file *file;

	vec_for_each(known, files)
		if (file__is_same(known->path, path))
			return 0;
	file = vec_push(files);
	if (!file)
		return -ENOMEM;
	file->library = suffix && strchr(". ", suffix[strlen(".so")]);
	file->path = strdup(file__is_same(name, path) ? name : path);
	return file->path ? 0 : -ENOMEM;
}

/* "libc" and "libc.so" both match /usr/lib/libc.so.6. */
static bool is_named(const char *name, const char *wanted)
{
	const char *part = strchr(wanted, '/') ? name : basename(name);
	size_t size = strlen(wanted);

	return !strncmp(part, wanted, size) && strchr(". ", part[size]);
}

struct mapped_search {
	struct code_files *files;
	s32 pid;
	const char *wanted; /* or NULL for all */
	char wanted_file[PATH_MAX]; /* what that is a path of, or empty */
	char root[PATH_MAX]; /* of the process, as its maps show it; empty for "/" */
};

/* "start-end rwxp offset major:minor inode path" */
static int add_mapping(const struct mapped_search *search, char *line)
{
	char path[PATH_MAX + 64], *name = strchr(line, '/'), *rest;
	unsigned long start = strtoul(line, &rest, 16), end = strtoul(rest + 1, &rest, 16);
	size_t root_size = strlen(search->root);
	const char *inside = name;

	if (!name || rest[3] != 'x')
		return 0;
	name[strcspn(name, "\n")] = '\0';
	/*
	 * The maps of a process in a chroot have paths from outside. It may have files there too.
	 */
	if (!strncmp(name, search->root, root_size) && name[root_size] == '/')
		inside += root_size;
	if (strstr(name, DELETED))
		snprintf(path, sizeof(path), "/proc/%d/map_files/%lx-%lx", search->pid, start, end);
	else if (inside == name + root_size)
		snprintf(path, sizeof(path), "/proc/%d/root%s", search->pid, inside);
	else
		snprintf(path, sizeof(path), "%s", name);
	if (search->wanted && !is_named(name, search->wanted) &&
	    !is_named(inside, search->wanted) && !file__is_same(search->wanted_file, path))
		return 0;
	return add(search->files, path, name);
}

static int add_mapped(struct code_files *files, s32 pid, const char *wanted, bool may_open)
{
	struct mapped_search search = { .files = files, .pid = pid };
	char path[64], *line = NULL;
	size_t room = 0;
	FILE *maps;
	s32 owner;
	int err = 0;

	search.wanted = wanted ? process__split_path(wanted, &owner) : NULL;
	if (wanted && may_open && process__find_file(pid, wanted, search.wanted_file))
		search.wanted_file[0] = '\0';
	snprintf(path, sizeof(path), "/proc/%d/root", pid);
	if (readlink(path, search.root, sizeof(search.root) - 1) <= 1)
		search.root[0] = '\0';
	snprintf(path, sizeof(path), "/proc/%d/maps", pid);
	maps = fopen(path, "re");
	if (!maps)
		return -errno;
	while (!err && getline(&line, &room, maps) > 0)
		err = add_mapping(&search, line);
	free(line);
	fclose(maps);
	return err;
}

static int add_path(struct code_files *files, s32 pid, const char *path)
{
	char found[PATH_MAX];

	return process__find_file(pid, path, found) ?: add(files, found, found);
}

int code_files__find(struct code_files *files, const struct trigger *trigger, s32 pid, s32 root_pid,
		     const struct watch_options *options, struct rtit_error *error)
{
	const char *file = trigger->file, *program = options->program;
	int err = 0;

	*files = (struct code_files){};
	/* The program is a process's first mapping, except in unusual layouts. */
	if (pid && !program)
		err = add_mapped(files, pid, file, !options->mapped_only);
	else if (program && (!file || is_named(program, file)))
		err = add_path(files, 0, program);
	if (err)
		return error__set(error, -err, "cannot look for %s in %s: %s", trigger->name,
				  program ?: "the target's mappings", strerror(-err));
	if (files->len)
		return 0;
	if (!file)
		return error__set(error, EINVAL, "say which program or library has %s, as %s@FILE",
				  trigger->name, trigger->name);
	if (options->mapped_only)
		return error__set(
			error, EPERM,
			"the target has no file %s mapped; only rtitd's own configuration may name another",
			file);
	err = add_path(files, root_pid, file);
	if (err)
		return error__set(error, -err, "cannot look for %s in %s: %s; give the file's path",
				  trigger->name, file, strerror(-err));
	return 0;
}

void code_files__free(struct code_files *files)
{
	vec_for_each(file, files)
		free(file->path);
	vec_free(files);
}

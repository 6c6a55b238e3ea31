// SPDX-License-Identifier: GPL-2.0
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include "trigger/files.h"

#define DELETED " (deleted)"

static bool same_file(const char *one, const char *other)
{
	struct stat a, b;

	return !stat(one, &a) && !stat(other, &b) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

/*
 * @name is the path as the process sees it. Prefer it to @path, since it reads better in messages.
 */
static int add(struct code_files *files, const char *path, const char *name)
{
	const char *suffix = strstr(basename(name), ".so");
	struct code_file *file;

	vec_for_each(known, files)
		if (same_file(known->path, path))
			return 0;
	file = vec_push(files);
	if (!file)
		return -ENOMEM;
	file->library = suffix && strchr(". ", suffix[strlen(".so")]);
	file->path = strdup(same_file(name, path) ? name : path);
	return file->path ? 0 : -ENOMEM;
}

/* "libc" and "libc.so" both match /usr/lib/libc.so.6. */
static bool is_named(const char *name, const char *wanted)
{
	const char *part = strchr(wanted, '/') ? name : basename(name);
	size_t size = strlen(wanted);

	return !strncmp(part, wanted, size) && strchr(". ", part[size]);
}

/* "start-end rwxp offset major:minor inode path" */
static int add_mapping(struct code_files *files, s32 pid, char *line, const char *wanted,
		       bool may_open)
{
	char path[PATH_MAX + 64], *name = strchr(line, '/'), *rest;
	unsigned long start = strtoul(line, &rest, 16), end = strtoul(rest + 1, &rest, 16);

	if (!name || rest[3] != 'x')
		return 0;
	name[strcspn(name, "\n")] = '\0';
	if (strstr(name, DELETED))
		snprintf(path, sizeof(path), "/proc/%d/map_files/%lx-%lx", pid, start, end);
	else
		snprintf(path, sizeof(path), "/proc/%d/root%s", pid, name);
	if (wanted && !is_named(name, wanted) && !(may_open && same_file(wanted, path)))
		return 0;
	return add(files, path, name);
}

static int add_mapped(struct code_files *files, s32 pid, const char *wanted, bool may_open)
{
	char path[64], *line = NULL;
	size_t room = 0;
	FILE *maps;
	int err = 0;

	snprintf(path, sizeof(path), "/proc/%d/maps", pid);
	maps = fopen(path, "re");
	if (!maps)
		return -errno;
	while (!err && getline(&line, &room, maps) > 0)
		err = add_mapping(files, pid, line, wanted, may_open);
	free(line);
	fclose(maps);
	return err;
}

static int add_path(struct code_files *files, const char *path)
{
	char name[PATH_MAX];

	return realpath(path, name) ? add(files, path, name) : -errno;
}

int code_files__find(struct code_files *files, const struct trigger *trigger, s32 pid,
		     const struct watch_options *options, struct rtit_error *error)
{
	const char *file = trigger->file, *program = options->program;
	int err = 0;

	*files = (struct code_files){};
	/* The program is a process's first mapping, except in unusual layouts. */
	if (pid && !program)
		err = add_mapped(files, pid, file, !options->mapped_only);
	else if (program && (!file || is_named(program, file)))
		err = add_path(files, program);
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
	err = add_path(files, file);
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

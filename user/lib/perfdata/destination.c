// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include "perfdata/destination.h"
#include "perfdata/format.h"
#include "util/file.h"

/* All that a perf.data directory holds, in an order in which it can be removed. */
static const char *const contents[] = {
	PERF_DIR_KCORE "/kcore",
	PERF_DIR_KCORE "/kallsyms",
	PERF_DIR_KCORE "/modules",
	PERF_DIR_KCORE,
	PERF_DIR_DATA,
};

/* Only a directory that holds a perf.data and nothing else may be renamed or removed. */
static bool is_foreign_directory(const char *path)
{
	static const char *const names[] = { ".", "..", PERF_DIR_DATA, PERF_DIR_KCORE };
	const struct dirent *entry;
	char magic[PERF_MAGIC_SIZE + 1];
	DIR *dir = opendir(path);
	bool foreign;

	if (!dir)
		return errno != ENOENT && errno != ENOTDIR;
	file__read(magic, sizeof(magic), "%s/" PERF_DIR_DATA, path);
	foreign = strcmp(magic, PERF_MAGIC) != 0;
	while (!foreign && (entry = readdir(dir))) {
		foreign = true;
		for (size_t i = 0; i < ARRAY_SIZE(names); i++)
			foreign &= strcmp(entry->d_name, names[i]) != 0;
	}
	closedir(dir);
	return foreign;
}

static void remove_recording(const char *path)
{
	char member[PATH_MAX];

	if (!unlink(path) || errno == ENOENT)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(contents); i++) {
		snprintf(member, sizeof(member), "%s/%s", path, contents[i]);
		remove(member);
	}
	rmdir(path);
}

static int open_directory(struct destination *destination, const char *dir)
{
	char data[PATH_MAX];

	if (asprintf(&destination->kcore_dir, "%s/" PERF_DIR_KCORE, dir) < 0) {
		destination->kcore_dir = NULL;
		return -1;
	}
	snprintf(data, sizeof(data), "%s/" PERF_DIR_DATA, dir);
	return open(data, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
}

static int open_temporary(struct destination *destination, bool directory)
{
	char *name = file__temporary_name(destination->path);
	int fd = -1;

	if (!name)
		return -1;
	if (!directory)
		fd = mkostemp(name, O_CLOEXEC);
	if (directory ? !mkdtemp(name) : fd < 0) {
		free(name);
		return -1;
	}
	destination->temporary = name;
	return directory ? open_directory(destination, name) : fd;
}

static int choose_names(struct destination *destination, struct rtit_error *error)
{
	char *path = file__resolve(destination->name);

	destination->path = path;
	for (size_t end = path ? strlen(path) : 0; end > 1 && path[end - 1] == '/'; end--)
		path[end - 1] = '\0';
	if (!path || asprintf(&destination->old_path, "%s.old", path) < 0) {
		destination->old_path = NULL;
		return error__no_memory(error);
	}
	if (access(path, F_OK) && errno == ENOENT)
		return 0;
	if (access(path, W_OK))
		return file__write_error(destination->name, errno, error);
	if (is_foreign_directory(path) || is_foreign_directory(destination->old_path))
		return error__set(error, EISDIR,
				  "%s is a directory that is not a perf.data; name a file with -o",
				  is_foreign_directory(path) ? path : destination->old_path);
	return 0;
}

int destination__open(struct destination *destination, const char *path, bool directory,
		      struct rtit_error *error)
{
	struct stat status;
	int err;

	*destination = (struct destination){ .name = path, .fd = -1, .pipe = true };
	if (file__is_standard_output(path)) {
		destination->name = "standard output";
		destination->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	} else if (!stat(path, &status) && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode)) {
		destination->fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
	} else {
		err = choose_names(destination, error);
		if (err)
			return err;
		destination->pipe = false;
		destination->fd = open_temporary(destination, directory);
	}
	if (destination->fd < 0)
		return file__write_error(destination->name, errno, error);
	if (isatty(destination->fd))
		return error__set(error, EINVAL,
				  "%s is a terminal; send the trace to a file or a pipe",
				  destination->name);
	return 0;
}

int destination__publish(struct destination *destination, struct rtit_error *error)
{
	struct stat status;

	if (!destination->temporary)
		return 0;
	if (!stat(destination->path, &status)) {
		if (S_ISREG(status.st_mode) && !status.st_size) {
			unlink(destination->path);
		} else {
			remove_recording(destination->old_path);
			if (rename(destination->path, destination->old_path))
				return file__write_error(destination->old_path, errno, error);
		}
	}
	if (rename(destination->temporary, destination->path))
		return file__write_error(destination->name, errno, error);
	free(destination->temporary);
	destination->temporary = NULL;
	return 0;
}

int destination__close(struct destination *destination)
{
	int err = destination->name && destination->fd >= 0 && close(destination->fd) ? -errno : 0;

	if (destination->temporary)
		remove_recording(destination->temporary);
	free(destination->temporary);
	free(destination->kcore_dir);
	free(destination->old_path);
	free(destination->path);
	*destination = (struct destination){};
	return err;
}

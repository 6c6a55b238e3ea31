// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include "util/file.h"

#define OPEN_DIRS 8

ssize_t file__read(void *buffer, size_t size, const char *format, ...)
{
	char path[PATH_MAX];
	ssize_t done = 0, got;
	va_list args;
	int fd;

	va_start(args, format);
	vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	*(char *)buffer = '\0';
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		return -errno;
	while ((got = read(fd, (char *)buffer + done, size - 1 - done)) > 0)
		done += got;
	((char *)buffer)[done] = '\0';
	if (got < 0)
		done = -errno;
	close(fd);
	return done;
}

int file__write_all(int fd, const void *data, size_t size)
{
	while (size) {
		ssize_t done = TEMP_FAILURE_RETRY(write(fd, data, size));

		if (done < 0)
			return -errno;
		data = (const char *)data + done;
		size -= done;
	}
	return 0;
}

int file__make_parents(const char *path, mode_t mode)
{
	char parent[PATH_MAX];

	for (const char *slash = path; *slash && (slash = strchr(slash + 1, '/'));) {
		snprintf(parent, sizeof(parent), "%.*s", (int)(slash - path), path);
		if (mkdir(parent, mode) ? errno != EEXIST : chmod(parent, mode))
			return -errno;
	}
	return 0;
}

bool file__is_same(const char *one, const char *other)
{
	struct stat a, b;

	return !stat(one, &a) && !stat(other, &b) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

bool file__is_standard_output(const char *path)
{
	struct stat named, standard;

	if (!strcmp(path, "-"))
		return true;
	return !stat(path, &named) && !fstat(STDOUT_FILENO, &standard) &&
	       named.st_dev == standard.st_dev && named.st_ino == standard.st_ino &&
	       !S_ISCHR(named.st_mode);
}

/* @name in the directory of @path. */
static char *beside(const char *path, const char *name)
{
	const char *slash = strrchr(path, '/');
	int keep = slash && name[0] != '/' ? slash + 1 - path : 0;
	char *result;

	return asprintf(&result, "%.*s%s", keep, path, name) < 0 ? NULL : result;
}

char *file__resolve(const char *path)
{
	char *current = strdup(path);

	for (int links = 0; current && links < MAXSYMLINKS; links++) {
		char target[PATH_MAX], *next;
		ssize_t size = readlink(current, target, sizeof(target) - 1);

		if (size < 0)
			break;
		target[size] = '\0';
		next = beside(current, target);
		free(current);
		current = next;
	}
	return current;
}

char *file__normalize(const char *path)
{
	char *result = malloc(strlen(path) + 2), *start, *end;

	if (!result)
		return NULL;
	start = stpcpy(result, path[0] == '/' ? "/" : strncmp(path, "./", 2) ? "" : "./");
	end = start;
	for (const char *part = path; *(part += strspn(part, "/"));) {
		size_t size = strcspn(part, "/");
		bool up = size == 2 && !memcmp(part, "..", 2);

		if (up && end > start) {
			for (end--; end > start && end[-1] != '/';)
				end--;
		} else if (up ? path[0] != '/' : size != 1 || *part != '.') {
			end = stpcpy(mempcpy(end, part, size), "/");
			start = up ? end : start;
		}
		part += size;
	}
	end[end > result + 1 ? -1 : 0] = '\0';
	/* A ".." after a symbolic link leads elsewhere. */
	if (path[0] != '/' || !strstr(path, "/../") || access(path, F_OK) ||
	    file__is_same(path, result))
		return result;
	free(result);
	return realpath(path, NULL);
}

char *file__temporary_name(const char *path)
{
	return beside(path, ".rtit-XXXXXX");
}

const char *file__temporary_directory(void)
{
	return secure_getenv("TMPDIR") ?: P_tmpdir;
}

int file__create_unnamed(void)
{
	char path[PATH_MAX];
	int fd;

	snprintf(path, sizeof(path), "%s/rtit-XXXXXX", file__temporary_directory());
	fd = mkostemp(path, O_CLOEXEC);
	if (fd < 0)
		return -errno;
	unlink(path);
	return fd;
}

static int remove_one(const char *path, const struct stat *status __maybe_unused,
		      int type __maybe_unused, struct FTW *where __maybe_unused)
{
	return remove(path);
}

int file__remove_tree(const char *path)
{
	return nftw(path, remove_one, OPEN_DIRS, FTW_PHYS | FTW_DEPTH) ? -errno : 0;
}

int file__read_error(const char *path, int errnum, struct rtit_error *error)
{
	const char *remedy = "check the name";

	if (errnum == EACCES || errnum == EPERM)
		remedy = "run rtit as its owner, or change its permissions";
	else if (errnum == ENOMEM)
		remedy = "raise the limit on address space (" SAY_LIMIT_AS ")";
	return error__set(error, errnum, "cannot read %s: %s; %s", path, strerror(errnum), remedy);
}

int file__write_error(const char *path, int errnum, struct rtit_error *error)
{
	const char *remedy = "choose another place" SAY_WITH_OUTPUT;

	if (errnum == ENOSPC || errnum == EDQUOT)
		remedy = "free some space, or choose another place" SAY_WITH_OUTPUT;
	else if (errnum == EFBIG)
		remedy = "raise the limit on file size (" SAY_LIMIT_FSIZE ")";
	else if (errnum == EPIPE)
		remedy = "its reader has gone";
	return error__set(error, errnum, "cannot write %s: %s; %s", path, strerror(errnum), remedy);
}

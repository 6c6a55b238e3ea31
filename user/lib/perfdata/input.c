// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/user.h>
#include <unistd.h>
#include "perfdata/input.h"
#include "util/file.h"
#include "util/monotonic.h"

/* Ctrl-C reaches the recorder at the other end of a pipe too, which then writes the rest. */
#define GRACE_MS  2000
#define DROP_STEP BIT(21)

static int map_file(struct input *input, struct rtit_error *error)
{
	struct stat status;
	void *bytes;

	if (fstat(input->fd, &status))
		return file__read_error(input->name, errno, error);
	bytes = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, input->fd, 0);
	if (bytes == MAP_FAILED)
		return file__read_error(input->name, errno, error);
	free(input->bytes);
	input->bytes = bytes;
	input->size = status.st_size;
	input->next = 0;
	input->position = 0;
	input->mapped = true;
	return 0;
}

int input__open(struct input *input, const char *path, int wake_fd, struct rtit_error *error)
{
	bool standard = !strcmp(path, "-");
	struct stat status;

	*input = (struct input){ .fd = -1, .wake_fd = wake_fd };
	input->name = strdup(standard ? "standard input" : path);
	if (!input->name)
		return error__no_memory(error);
	input->fd = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) :
			       open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (input->fd < 0 || fstat(input->fd, &status))
		return file__read_error(input->name, errno, error);
	if (isatty(input->fd))
		return error__set(error, EINVAL, "%s is a terminal; name a trace, or pipe one in",
				  input->name);
	if (S_ISREG(status.st_mode) && status.st_size)
		return map_file(input, error);

	input->bytes = malloc(INPUT_WINDOW);
	if (!input->bytes)
		return error__no_memory(error);
	if (input__peek(input, 1))
		return 0;
	if (input->errnum)
		return file__read_error(input->name, input->errnum, error);
	return error__set(error, ENODATA, "%s is empty, so it holds no trace; record it again",
			  input->name);
}

bool input__wait(struct input *input, int timeout_ms)
{
	struct pollfd fds[] = { { input->fd, POLLIN, 0 }, { input->wake_fd, POLLIN, 0 } };

	return input->mapped || input->next < input->size ||
	       poll(fds, ARRAY_SIZE(fds), timeout_ms) > 0;
}

/* Returns false once the grace period after a stop has expired. */
static bool wait_for_pipe(struct input *input)
{
	struct pollfd fds[] = { { input->fd, POLLIN, 0 }, { input->wake_fd, POLLIN, 0 } };
	s64 left;

	if (!input->deadline_ms) {
		TEMP_FAILURE_RETRY(poll(fds, ARRAY_SIZE(fds), -1));
		if (!fds[1].revents)
			return true;
		input->deadline_ms = monotonic_ms() + GRACE_MS;
	}
	left = input->deadline_ms - monotonic_ms();
	return left > 0 && TEMP_FAILURE_RETRY(poll(fds, 1, left)) > 0;
}

static void fill(struct input *input, size_t want)
{
	input->size -= input->next;
	memmove(input->bytes, input__at(input), input->size);
	input->next = 0;
	while (input->size < want && !input->errnum) {
		ssize_t got;

		if (!wait_for_pipe(input)) {
			input->errnum = EINTR;
			break;
		}
		got = read(input->fd, input->bytes + input->size, INPUT_WINDOW - input->size);
		if (!got)
			break;
		if (got > 0)
			input->size += got;
		else if (errno != EINTR && errno != EAGAIN)
			input->errnum = errno;
	}
}

size_t input__peek(struct input *input, u64 want)
{
	if (!input->mapped && input->size - input->next < want)
		fill(input, MIN(want, INPUT_WINDOW));
	return MIN(want, input->size - input->next);
}

void input__skip(struct input *input, size_t size)
{
	if (input->mapped && input->next >= input->dropped + DROP_STEP) {
		input__drop(input, input->bytes + input->dropped, input->next - input->dropped);
		input->dropped = input->next;
	}
	input->next += size;
	input->position += size;
}

int input__map(struct input *input, struct rtit_error *error)
{
	size_t size;
	int fd, err;

	if (input->mapped)
		return 0;
	fd = file__create_unnamed();
	err = MIN(fd, 0);
	while (!err && (size = input__peek(input, INPUT_WINDOW))) {
		err = file__write_all(fd, input__at(input), size);
		input__skip(input, size);
	}
	close(input->fd);
	input->fd = fd;
	if (err)
		return error__set(error, -err,
				  "cannot keep a copy of %s in %s: %s; set TMPDIR, or name a file",
				  input->name, file__temporary_directory(), strerror(-err));
	if (input->errnum)
		return file__read_error(input->name, input->errnum, error);
	return map_file(input, error);
}

int input__replace(struct input *input, int fd, struct rtit_error *error)
{
	munmap(input->bytes, input->size);
	close(input->fd);
	*input = (struct input){ .name = input->name, .fd = fd, .wake_fd = input->wake_fd };
	return map_file(input, error);
}

bool input__drop(const struct input *input, const u8 *data, size_t size)
{
	size_t start = (uintptr_t)data - (uintptr_t)input->bytes;

	if (!input__has(input, data))
		return false;
	/* It is harmless if neighbouring data shares a page: the page is just faulted in again. */
	madvise(input->bytes + (start & PAGE_MASK), size + (start & ~PAGE_MASK), MADV_DONTNEED);
	return true;
}

int input__check_size(const struct input *input, struct rtit_error *error)
{
	struct stat status;

	if (input->mapped && !fstat(input->fd, &status) && (u64)status.st_size < input->size)
		return error__set(error, ESTALE, "%s " SHRUNK_MESSAGE, input->name);
	return 0;
}

void input__close(struct input *input)
{
	if (!input->name)
		return;
	if (input->mapped)
		munmap(input->bytes, input->size);
	else
		free(input->bytes);
	if (input->fd >= 0)
		close(input->fd);
	free(input->name);
}

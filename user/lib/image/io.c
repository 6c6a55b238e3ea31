// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include "image/io.h"

#define CODE_PAGE 4096
/* Each page comes with enough of the next to finish any instruction that starts in it. */
#define CODE_OVERLAP 15

struct page {
	size_t size;
	u8 bytes[];
};

int io__open_at(int dir, const char *path, int flags)
{
	/* Opening a device can have side effects. O_PATH does not call the driver. */
	int handle = openat(dir, path, O_PATH | O_CLOEXEC | flags), fd = -IO_NOT_REGULAR;
	struct stat status;
	char link[32];

	if (handle < 0)
		return -errno;
	if (!fstat(handle, &status) && S_ISREG(status.st_mode)) {
		snprintf(link, sizeof(link), "/proc/self/fd/%d", handle);
		fd = open(link, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
		if (fd < 0)
			fd = -errno;
	}
	close(handle);
	return fd;
}

int io__open(const char *format, ...)
{
	char path[PATH_MAX];
	va_list args;
	size_t length;

	va_start(args, format);
	length = vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	return length < sizeof(path) ? io__open_at(AT_FDCWD, path, 0) : -ENAMETOOLONG;
}

int io__reopen(int fd)
{
	return io__open("/proc/self/fd/%d", fd);
}

int io__from_memory(const void *bytes, size_t size)
{
	int fd = memfd_create("rtit", MFD_CLOEXEC);

	if (fd < 0)
		return -errno;
	if (write(fd, bytes, size) == (ssize_t)size)
		return fd;
	close(fd);
	return -ENOMEM;
}

FILE *io__stream(int fd)
{
	FILE *stream = fd < 0 ? NULL : fdopen(fd, "r");

	if (!stream) {
		int cause = fd < 0 ? -fd : errno;

		io__close(&fd);
		errno = cause;
	}
	return stream;
}

void io__close(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

bool io__same_contents(const struct stat *a, const struct stat *b)
{
	return a->st_size == b->st_size && !memcmp(&a->st_mtim, &b->st_mtim, sizeof(a->st_mtim));
}

const char *io__strerror(int err)
{
	return err == -IO_NOT_REGULAR ? "Not a regular file" : strerror(-err);
}

int io__read_code(struct map *cache, int fd, const struct extent *extent, u64 offset,
		  struct code *code)
{
	u64 first = MAX(offset - offset % CODE_PAGE, extent->offset);
	struct page *page = map__get(cache, first);
	bool cached = page;

	if (!cached) {
		size_t size = MIN(CODE_PAGE - first % CODE_PAGE + CODE_OVERLAP,
				  extent->size - (first - extent->offset));

		page = calloc(1, sizeof(*page) + 2 * size);
		if (!page)
			return -ENOMEM;
		page->size = size;
		if (pread(fd, page->bytes, size, (off_t)first) != (ssize_t)size ||
		    map__put(cache, first, page)) {
			free(page);
			return -EIO;
		}
	}
	/* Only overlapping extents could make a cached page too short. */
	if (offset - first >= page->size)
		return -EIO;
	code->bytes = page->bytes + (offset - first);
	code->notes = page->bytes + page->size + (offset - first);
	code->size = page->size - (offset - first);
	return !cached;
}

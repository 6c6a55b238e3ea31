// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <inttypes.h>
#include <linux/fiemap.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/vfs.h>
#include <unistd.h>
#include "capture/spill.h"

/* /tmp is often in memory. */
#define DEFAULT_DIRECTORY "/var/tmp"
#define MAX_SIZE	  BIT(34)
#define ALIGNMENT	  BIT(14)
#define MIB		  BIT(20)

/* The file leaves free a twentieth of its file system, within these bounds. */
#define RESERVE_DIVISOR 20
#define LEAST_RESERVE	BIT(24)
#define MOST_RESERVE	BIT(32)

/* overlayfs hides the type of its upper layer, so test for FIEMAP, which disk file systems have. */
static bool is_in_memory(int fd)
{
	struct fiemap extents = { .fm_length = 1 };
	struct statfs filesystem;

	if (fstatfs(fd, &filesystem))
		return false;
	if (filesystem.f_type == OVERLAYFS_SUPER_MAGIC)
		return ioctl(fd, FS_IOC_FIEMAP, &extents);
	return filesystem.f_type == TMPFS_MAGIC || filesystem.f_type == RAMFS_MAGIC;
}

static int open_nameless(const char *directory)
{
	int fd = open(directory, O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
	char path[PATH_MAX];

	if (fd >= 0 || errno != EOPNOTSUPP)
		return fd;
	snprintf(path, sizeof(path), "%s/rtit.XXXXXX", directory);
	fd = mkostemp(path, O_CLOEXEC);
	if (fd >= 0)
		unlink(path);
	return fd;
}

int spill__open(struct spill *spill, struct rtit_error *error)
{
	const char *directory = secure_getenv("TMPDIR");

	directory = directory && *directory ? directory : DEFAULT_DIRECTORY;
	*spill = (struct spill){ .fd = open_nameless(directory), .directory = directory };
	if (spill->fd < 0)
		return error__set(
			error, errno,
			"cannot make a temporary file in %s: %m; set TMPDIR to a directory on a disk",
			directory);
	if (!is_in_memory(spill->fd))
		return 0;
	close(spill->fd);
	return error__set(error, EINVAL,
			  "a temporary file in %s would be in memory too; set TMPDIR to a disk",
			  directory);
}

void spill__close(struct spill *spill)
{
	close(spill->fd);
	vec_free(&spill->free);
}

static bool append(struct spill_extents *extents, struct spill_extent extent)
{
	struct spill_extent *last = extents->len ? &extents->items[extents->len - 1] : NULL;

	if (last && last->offset + last->size == extent.offset) {
		last->size += extent.size;
		return true;
	}
	last = vec_push(extents);
	if (last)
		*last = extent;
	return last;
}

static int check_growth(const struct spill *spill, u64 size, struct rtit_error *error)
{
	struct statfs filesystem;
	u64 reserve;

	if (spill->size + size > MAX_SIZE)
		return error__set(error, ENOBUFS,
				  "the temporary file is at its limit of %" PRIu64 "M",
				  MAX_SIZE / MIB);
	if (fstatfs(spill->fd, &filesystem))
		return 0;
	reserve = filesystem.f_blocks * filesystem.f_bsize / RESERVE_DIVISOR;
	reserve = MIN(MAX(reserve, LEAST_RESERVE), MOST_RESERVE);
	if (filesystem.f_bavail * filesystem.f_bsize < reserve + size)
		return error__set(
			error, ENOBUFS,
			"%s is too full for the temporary file; make room, or set TMPDIR to another disk",
			spill->directory);
	return 0;
}

int spill__allocate(struct spill *spill, size_t size, struct spill_extents *extents,
		    struct rtit_error *error)
{
	u64 left = roundup(size, ALIGNMENT), unused = spill->size - spill->used;
	int err = left > unused ? check_growth(spill, left - unused, error) : 0;

	while (!err && left) {
		struct spill_extent *free = spill->free.len ?
						    &spill->free.items[spill->free.len - 1] :
						    NULL;
		struct spill_extent taken = { spill->size, left };

		if (free)
			taken = (struct spill_extent){ free->offset, MIN(free->size, left) };
		if (!append(extents, taken)) {
			spill__free(spill, extents);
			return error__no_memory(error);
		}
		if (free) {
			free->offset += taken.size;
			free->size -= taken.size;
			spill->free.len -= !free->size;
		} else {
			spill->size += taken.size;
		}
		spill->used += taken.size;
		left -= taken.size;
	}
	spill->peak_size = MAX(spill->peak_size, spill->size);
	return err;
}

void spill__free(struct spill *spill, struct spill_extents *extents)
{
	/* If append() fails with ENOMEM, the space is reused only once the file is empty. */
	vec_for_each(extent, extents) {
		append(&spill->free, *extent);
		spill->used -= extent->size;
	}
	vec_free(extents);
	if (!spill->used && spill->size && !ftruncate(spill->fd, 0)) {
		spill->size = 0;
		vec_free(&spill->free);
	}
}

static int transfer(int fd, const struct spill_extents *extents, u8 *data, size_t size, bool writes)
{
	vec_for_each(extent, extents) {
		u64 offset = extent->offset, end = offset + MIN(size, extent->size);

		while (offset < end) {
			ssize_t done = writes ? pwrite(fd, data, end - offset, (off_t)offset) :
						pread(fd, data, end - offset, (off_t)offset);

			if (done <= 0)
				return done ? -errno : -EIO;
			offset += done;
			data += done;
			size -= done;
		}
	}
	return 0;
}

int spill__write(const struct spill *spill, const struct spill_extents *extents, const void *data,
		 size_t size, struct rtit_error *error)
{
	int err = transfer(spill->fd, extents, (u8 *)data, size, true);

	if (err)
		error__format(
			error,
			"cannot write the temporary file in %s: %s; set TMPDIR to another disk",
			spill->directory, strerror(-err));
	return err;
}

int spill__read(const struct spill *spill, const struct spill_extents *extents, void *data,
		size_t size, struct rtit_error *error)
{
	int err = transfer(spill->fd, extents, data, size, false);

	if (err)
		error__format(error, "cannot read the temporary file in %s: %s", spill->directory,
			      strerror(-err));
	return err;
}

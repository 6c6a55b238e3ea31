// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>
#include <zstd.h>
#include "image/archive.h"
#include "image/elffile.h"
#include "util/file.h"

#define BUFFER_SIZE BIT(17)
/* zstd's densest block is 128 KiB in 4 bytes. */
#define MAX_RATIO 32768
/* A file is opened several times in a row: for its code, its symbols and its lines. */
#define NR_UNPACKED 8

/* A zstd frame in the archive. */
struct packed {
	u64 offset;
	u64 end;
	u64 size; /* when unpacked */
};

struct member {
	struct member_header header;
	struct packed packed;
};

struct archive {
	int fd;
	char *name;
	struct archive_header header;
	struct packed data;
	VEC(struct member) members; /* sorted */
	pthread_mutex_t lock;
	struct {
		const struct member_header *member;
		int fd;
	} unpacked[NR_UNPACKED];
	size_t nr_unpacked; /* so far */
};

bool archive__is_one(const void *bytes, size_t size)
{
	struct archive_header header = {};

	memcpy(&header, bytes, MIN(size, sizeof(header)));
	return header.frame.magic == ARCHIVE_FRAME &&
	       !memcmp(header.magic, ARCHIVE_MAGIC, sizeof(header.magic));
}

static int refuse(const struct archive *archive, u64 offset, struct rtit_error *error)
{
	return error__set(error, EBADMSG,
			  "the archive %s is truncated or damaged at byte %" PRIu64
			  "; copy or make it again",
			  archive->name, offset);
}

static int compare_members(const void *left, const void *right)
{
	const struct member_header *a = left, *b = right;

	return ascending(a->kind, b->kind) ?: build_id__compare(&a->key, &b->key);
}

static bool is_possible(const struct packed *packed, u64 file_size)
{
	return packed->offset < packed->end && packed->end <= file_size &&
	       packed->size / MAX_RATIO <= packed->end - packed->offset;
}

static u64 end_of(u64 offset, const struct skippable_frame *frame)
{
	return offset + sizeof(*frame) + frame->size;
}

static int read_members(struct archive *archive, u64 file_size, struct rtit_error *error)
{
	u64 offset = end_of(0, &archive->header.frame);
	struct member member;

	while (pread(archive->fd, &member.header, sizeof(member.header), (off_t)offset) ==
		       sizeof(member.header) &&
	       member.header.frame.magic == ARCHIVE_FRAME) {
		member.packed = (struct packed){ offset + sizeof(member.header),
						 end_of(offset, &member.header.frame),
						 member.header.size };
		if (!is_possible(&member.packed, file_size) ||
		    member.header.size > ARCHIVE_MAX_MEMBER_SIZE ||
		    member.header.key.size > BUILD_ID_MAX ||
		    archive->members.len == ARCHIVE_MAX_MEMBERS)
			return refuse(archive, offset, error);
		if (vec_add(&archive->members, member))
			return error__no_memory(error);
		offset = member.packed.end;
	}
	vec_sort(&archive->members, compare_members);
	archive->data = (struct packed){ offset, file_size, archive->header.data_size };
	if (!archive->data.size || !is_possible(&archive->data, file_size))
		return refuse(archive, offset, error);
	return 0;
}

static int read_index(struct archive *archive, struct rtit_error *error)
{
	struct archive_header *header = &archive->header;
	struct stat status;

	if (fstat(archive->fd, &status))
		return file__read_error(archive->name, errno, error);
	if (pread(archive->fd, header, sizeof(*header), 0) != sizeof(*header) ||
	    !archive__is_one(header, sizeof(*header)) ||
	    end_of(0, &header->frame) < sizeof(*header))
		return refuse(archive, 0, error);
	if (header->version != ARCHIVE_VERSION)
		return error__set(
			error, ENOTSUP,
			"%s is an archive of version %u, and this rtit reads version %u; use a newer one",
			archive->name, header->version, ARCHIVE_VERSION);
	return read_members(archive, status.st_size, error);
}

int archive__open(struct archive **result, int fd, const char *name, struct rtit_error *error)
{
	struct archive *archive = calloc(1, sizeof(*archive));
	int err;

	if (!archive)
		return error__no_memory(error);
	pthread_mutex_init(&archive->lock, NULL);
	archive->name = strdup(name);
	archive->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	err = archive->name ? read_index(archive, error) : error__no_memory(error);
	if (err)
		archive__close(archive);
	else
		*result = archive;
	return err;
}

void archive__close(struct archive *archive)
{
	if (!archive)
		return;
	for (size_t i = 0; i < MIN(archive->nr_unpacked, NR_UNPACKED); i++)
		close(archive->unpacked[i].fd);
	io__close(&archive->fd);
	vec_free(&archive->members);
	free(archive->name);
	free(archive);
}

struct timespec archive__recording_time(const struct archive *archive)
{
	return (struct timespec){ archive->header.recorded_s, archive->header.recorded_ns };
}

const struct member_header *archive__find(const struct archive *archive, enum member_kind kind,
					  const struct build_id *key)
{
	const struct member_header wanted = { .kind = kind, .key = *key };

	if (!archive->members.len)
		return NULL;
	return bsearch(&wanted, archive->members.items, archive->members.len, sizeof(struct member),
		       compare_members);
}

/* -EBADMSG unless it is one whole frame, of the size stated. zstd verifies its checksum. */
static int decompress(int from, struct packed left, int to, ZSTD_DCtx *zstd, u8 *buffers)
{
	ZSTD_inBuffer in = { buffers, 0, 0 };
	size_t more;

	do {
		ZSTD_outBuffer out = { buffers + BUFFER_SIZE, BUFFER_SIZE, 0 };
		size_t consumed;
		int err;

		if (in.pos == in.size) {
			ssize_t got = pread(from, buffers, MIN(BUFFER_SIZE, left.end - left.offset),
					    (off_t)left.offset);

			in = (ZSTD_inBuffer){ buffers, MAX(got, 0), 0 };
			left.offset += in.size;
		}
		consumed = in.pos;
		more = ZSTD_decompressStream(zstd, &out, &in);
		if (ZSTD_isError(more) || out.pos > left.size || (!out.pos && in.pos == consumed))
			return -EBADMSG;
		left.size -= out.pos;
		err = file__write_all(to, out.dst, out.pos);
		if (err)
			return err;
	} while (more);
	return left.size || in.pos < in.size || left.offset < left.end ? -EBADMSG : 0;
}

static int extract(const struct archive *archive, const struct packed *packed,
		   struct rtit_error *error)
{
	ZSTD_DCtx *zstd = ZSTD_createDCtx();
	u8 *buffers = malloc(2 * BUFFER_SIZE);
	int fd = zstd && buffers ? file__create_unnamed() : -ENOMEM, err = MIN(fd, 0);
	struct statvfs disk;

	if (!err && !fstatvfs(fd, &disk) && disk.f_blocks &&
	    packed->size / disk.f_frsize > disk.f_bavail)
		err = -ENOSPC;
	err = err ?: decompress(archive->fd, *packed, fd, zstd, buffers);
	ZSTD_freeDCtx(zstd);
	free(buffers);
	if (!err)
		return fd;
	io__close(&fd);
	if (err == -EBADMSG)
		return refuse(archive, packed->offset, error);
	return error__set(error, -err,
			  "cannot unpack %" PRIu64 " bytes of %s in %s: %s; set TMPDIR",
			  packed->size, archive->name, file__temporary_directory(), strerror(-err));
}

int archive__unpack_data(struct archive *archive, struct rtit_error *error)
{
	return extract(archive, &archive->data, error);
}

/* The descriptor still belongs to the archive. */
static int unpack_once(struct archive *archive, const struct member_header *header,
		       struct rtit_error *error)
{
	size_t slot = archive->nr_unpacked % NR_UNPACKED;
	int fd;

	for (size_t i = 0; i < NR_UNPACKED; i++)
		if (archive->unpacked[i].member == header)
			return archive->unpacked[i].fd;
	fd = extract(archive, &((const struct member *)header)->packed, error);
	if (fd < 0)
		return fd;
	if (archive->nr_unpacked++ >= NR_UNPACKED)
		close(archive->unpacked[slot].fd);
	archive->unpacked[slot].member = header;
	archive->unpacked[slot].fd = fd;
	return fd;
}

int archive__unpack(struct archive *archive, const struct member_header *member,
		    struct rtit_error *error)
{
	int fd;

	pthread_mutex_lock(&archive->lock);
	fd = unpack_once(archive, member, error);
	if (fd >= 0) {
		fd = io__reopen(fd);
		if (fd < 0)
			fd = error__set(error, -fd, "cannot open a file of %s: %s", archive->name,
					strerror(-fd));
	}
	pthread_mutex_unlock(&archive->lock);
	return fd;
}

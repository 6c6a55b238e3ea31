// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>
#include <zstd.h>
#include "export/archive.h"
#include "image/elffile.h"
#include "image/finder.h"
#include "source/open.h"

#define BUFFER_SIZE BIT(17)

struct archiver {
	struct finder_observer observer;
	const struct archive_options *options;
	struct archive_summary *summary;
	struct source *source;
	FILE *out;
	ZSTD_CCtx *zstd;
	struct map seen; /* by a hash of kind and key */
	struct rtit_error *error;
	int err;
	u8 in[BUFFER_SIZE];
	u8 packed[BUFFER_SIZE];
};

/* Write the first @size bytes of @fd as one frame. */
static int compress(struct archiver *archiver, int fd, u64 size, FILE *out)
{
	u64 done = 0;

	ZSTD_CCtx_reset(archiver->zstd, ZSTD_reset_session_only);
	ZSTD_CCtx_setPledgedSrcSize(archiver->zstd, size);
	do {
		ZSTD_inBuffer in = { archiver->in, MIN(BUFFER_SIZE, size - done), 0 };
		size_t more;

		if (pread(fd, archiver->in, in.size, (off_t)done) != (ssize_t)in.size)
			return -EIO;
		done += in.size;
		do {
			ZSTD_outBuffer packed = { archiver->packed, BUFFER_SIZE, 0 };

			more = ZSTD_compressStream2(archiver->zstd, &packed, &in,
						    done == size ? ZSTD_e_end : ZSTD_e_continue);
			if (ZSTD_isError(more))
				return -ENOMEM;
			fwrite(packed.dst, 1, packed.pos, out);
		} while (done == size ? more : in.pos < in.size);
	} while (done < size && !ferror(out));
	return 0;
}

/* The header has the packed size, and the output may be a pipe, so it is packed in memory. */
static int write_member(struct archiver *archiver, const struct found_file *file)
{
	struct member_header header = { .frame.magic = ARCHIVE_FRAME,
					.flags = file->modified ? MEMBER_MODIFIED : 0,
					.kind = file->kind,
					.key = file->key };
	size_t size = 0, rest = sizeof(header) - sizeof(header.frame);
	struct stat status;
	char *bytes = NULL;
	FILE *memory;
	int err;

	if (fstat(file->fd, &status))
		return -errno;
	header.size = status.st_size;
	if (header.size > ARCHIVE_MAX_MEMBER_SIZE || archiver->seen.len > ARCHIVE_MAX_MEMBERS)
		return -EFBIG;
	memory = open_memstream(&bytes, &size);
	if (!memory)
		return -ENOMEM;
	err = compress(archiver, file->fd, header.size, memory);
	if (ferror(memory) | fclose(memory))
		err = -ENOMEM;
	if (!err && size > UINT32_MAX - rest)
		err = -EFBIG;
	header.frame.size = rest + size;
	if (!err) {
		fwrite(&header, sizeof(header), 1, archiver->out);
		fwrite(bytes, 1, size, archiver->out);
	}
	free(bytes);
	return err;
}

/* A file that was not found may be found by another path, so that is counted apart. */
static bool is_new(struct archiver *archiver, const struct found_file *file)
{
	char text[BUILD_ID_TEXT];
	u64 key = mix_string(2 * file->kind + (file->fd < 0), build_id__format(&file->key, text));

	if (map__get(&archiver->seen, key))
		return false;
	if (map__put(&archiver->seen, key, archiver))
		archiver->err = error__no_memory(archiver->error);
	return !archiver->err;
}

static void on_file(struct finder_observer *observer, const struct found_file *file)
{
	struct archiver *archiver = container_of(observer, struct archiver, observer);
	bool debug = file->kind == MEMBER_DEBUG;
	int err;

	if (archiver->err || (debug && !archiver->options->debug_files) || !is_new(archiver, file))
		return;
	if (file->fd < 0) {
		/* Code that the kernel makes, such as [vsyscall], has no file. */
		if (file->problem && (file->path[0] != '[' || !strcmp(file->path, "[vdso]"))) {
			archiver->summary->missing++;
			archiver->options->missing(file->path, file->problem);
		}
		return;
	}
	err = write_member(archiver, file);
	if (err)
		archiver->err = error__set(archiver->error, -err, "cannot archive %s: %s",
					   file->path, strerror(-err));
	++*(debug ? &archiver->summary->debug_files : &archiver->summary->files);
}

static int apply_sideband(struct source *source, struct rtit_error *error)
{
	struct round round;
	int err;

	do {
		err = source__next(source, -1, &round, error);
		for (size_t i = 0; !err && i < round.nr_spans; i++)
			source__release(source, &round.spans[i]);
	} while (!err && !round.last);
	return err;
}

static int write_all(struct archiver *archiver, int fd, struct rtit_error *error)
{
	struct machine *machine = source__machine(archiver->source);
	struct timespec recorded = machine__recording_time(machine);
	struct archive_header header = {
		.frame = { ARCHIVE_FRAME, sizeof(header) - sizeof(header.frame) },
		.version = ARCHIVE_VERSION,
		.recorded_ns = recorded.tv_nsec,
		.recorded_s = recorded.tv_sec,
		.data_size = lseek(fd, 0, SEEK_END),
	};
	int err;

	memcpy(header.magic, ARCHIVE_MAGIC, sizeof(header.magic));
	fwrite(&header, sizeof(header), 1, archiver->out);
	machine__observe_files(machine, &archiver->observer);
	err = apply_sideband(archiver->source, error);
	if (!err)
		machine__find_files(machine, archiver->options->debug_files);
	machine__observe_files(machine, NULL);
	if (err || archiver->err)
		return err ?: archiver->err;
	err = compress(archiver, fd, header.data_size, archiver->out);
	return err ? error__set(error, -err, "cannot archive the trace: %s", strerror(-err)) : 0;
}

int archive__write(FILE *out, struct source *source, const struct archive_options *options,
		   struct archive_summary *summary, struct rtit_error *error)
{
	struct archiver *archiver;
	int fd = source__data_fd(source), err;

	if (fd < 0)
		return error__set(error, ESPIPE, "the trace is read twice, so it must be a file");
	archiver = calloc(1, sizeof(*archiver));
	if (!archiver)
		return error__no_memory(error);
	*summary = (struct archive_summary){};
	archiver->observer.found = on_file;
	archiver->options = options;
	archiver->summary = summary;
	archiver->source = source;
	archiver->out = out;
	archiver->error = error;
	archiver->zstd = ZSTD_createCCtx();
	if (archiver->zstd &&
	    !ZSTD_isError(ZSTD_CCtx_setParameter(archiver->zstd, ZSTD_c_checksumFlag, 1)))
		err = write_all(archiver, fd, error);
	else
		err = error__no_memory(error);
	ZSTD_freeCCtx(archiver->zstd);
	map__free(&archiver->seen, NULL);
	free(archiver);
	return err;
}

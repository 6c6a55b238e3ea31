/* SPDX-License-Identifier: GPL-2.0 */
/* A perf.data in any of its forms, as records in the order in which they were written. */
#ifndef RTIT_PERFDATA_READER_H
#define RTIT_PERFDATA_READER_H

#include <zstd.h>
#include "image/archive.h"
#include "perfdata/input.h"
#include "perfdata/meta.h"

enum reader_fault {
	FAULT_NONE,
	FAULT_UNFINISHED, /* its recorder was killed; all that it wrote is there */
	FAULT_CUT, /* the end of the file is missing */
	FAULT_DAMAGED, /* a record is invalid, so later ones cannot be located */
};

struct reader {
	struct input input;
	struct meta meta;
	struct archive *archive; /* that @input came out of, or NULL */
	/* Of the directory form, or the name of an archive that has one; or NULL. */
	char *kcore_dir;
	u64 end; /* of the records; UINT64_MAX if they run to the end of the input */
	u64 sure_end; /* of the records that an unfinished file's header counts as complete */
	u64 record_position;
	bool lacks_trace; /* its header says so */
	bool ended;
	bool lost_trace; /* the records ended early */
	enum reader_fault fault;
	u64 fault_position;

	/* The compressed records form one zstd stream, so an inner record may span two of them. */
	ZSTD_DStream *zstd;
	ZSTD_inBuffer packed;
	ZSTD_outBuffer unpacked;
	size_t unpacked_next;
	bool zstd_busy;
};

/* Call reader__close() even on failure. */
int reader__open(struct reader *reader, const char *path, int wake_fd, struct rtit_error *error);

/*
 * Returns 1 and a record that lasts until the next call, 0 at the end or at a fault, or -ENOMEM.
 * The record has already been applied to @reader->meta.
 */
int reader__next(struct reader *reader, struct record *record);

/*
 * The @size bytes that follow an AUXTRACE record, or those of them that are there. They are in the
 * mapping, or else *@copy is for the caller to free.
 */
int reader__trace(struct reader *reader, u64 size, struct cursor *trace, void **copy);

/* Mark the last record as invalid, which ends the reading. */
void reader__damaged(struct reader *reader);

/* Say what the fault is and what to do about it. */
void reader__explain(const struct reader *reader, struct rtit_error *text);

void reader__close(struct reader *reader);

#endif

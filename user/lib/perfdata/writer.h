/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Writes a perf.data. Everything needed for decoding precedes the trace, and the header is updated
 * after each complete batch, so the file is readable no matter when the writing stops.
 */
#ifndef RTIT_PERFDATA_WRITER_H
#define RTIT_PERFDATA_WRITER_H

#include <sys/uio.h>
#include "perfdata/destination.h"
#include "perfdata/meta.h"

struct writer {
	struct destination destination;
	struct meta *meta; /* the build IDs of written records are added to it */
	struct map known_files; /* by hash of path */
	struct perf_file_header header;

	VEC(struct perf_file_section) index; /* of the AUXTRACE records */

	u8 *buffer;
	size_t buffered;
	u64 position; /* of the end of @buffer */
	u64 batch_start;
	int errnum; /* the first failure, after which nothing is written */
};

/* @path and @directory are as for destination__open(). Call writer__close() even on failure. */
int writer__open(struct writer *writer, const char *path, bool directory, struct meta *meta,
		 struct rtit_error *error);

/* These leave any failure for writer__end_batch() to report. */
void writer__add_record(struct writer *writer, const struct perf_event_header *record);
void writer__add_note(struct writer *writer, enum note_kind kind, const void *data, size_t size);
/* Computes @aux.size itself. */
void writer__add_trace(struct writer *writer, struct perf_auxtrace aux, const struct iovec *pieces,
		       size_t nr_pieces);

/* Call after each pass over the rings, to write out everything that has been added. */
int writer__end_batch(struct writer *writer, struct rtit_error *error);

/* End the last batch, write the features, and publish the file if that has not been done. */
int writer__finish(struct writer *writer, struct rtit_error *error);
void writer__close(struct writer *writer);

#endif

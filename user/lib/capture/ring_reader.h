/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A thread that reads a capture's rings and does nothing else, so that no trace is lost however
 * slow its consumer is. While it runs, use the capture only between capture__lock() and
 * capture__unlock().
 */
#ifndef RTIT_CAPTURE_RING_READER_H
#define RTIT_CAPTURE_RING_READER_H

#include "capture/batches.h"

struct ring_reader;

struct ring_reader_options {
	/* Called for each record as it is read, with the capture's lock held. It must be quick. */
	record_handler *peek;
	void *context;
	bool decodes; /* the consumer needs the time watermark to advance, not only the bytes */
};

struct ring_reader_status {
	u64 lost_time; /* these three are as in struct capture */
	struct rtit_error warning; /* or else, why the backlog was too small */
	bool doubtful;
};

int ring_reader__new(struct ring_reader **reader, struct capture *capture,
		     const struct ring_reader_options *options, struct rtit_error *error);
/* As capture__start(). */
void ring_reader__start_tracing(struct ring_reader *reader);
/* Before the capture is detached: end the thread, and drop all batches and their trace. */
void ring_reader__end(struct ring_reader *reader);
/* Calls ring_reader__end() first if needed. @reader may be NULL. */
void ring_reader__free(struct ring_reader *reader);

struct batches *ring_reader__batches(struct ring_reader *reader);

/*
 * Wait until a batch can be taken. If none has come after @timeout_ms (-1: never), the rings are
 * read at once. Do not call it after the last batch.
 */
int ring_reader__wait(struct ring_reader *reader, int timeout_ms, struct rtit_error *error);

/* Request a read of everything traced so far, if the PMU can flush. Returns the request number. */
u64 ring_reader__flush(struct ring_reader *reader);

/* With the capture's lock: read the waiting records now. */
int ring_reader__drain(struct ring_reader *reader);

void ring_reader__status(struct ring_reader *reader, struct ring_reader_status *status);

/* The rest are safe in a signal handler and from any thread. */

/* For a capture that overwrites: read what its rings hold now. */
void ring_reader__snapshot(struct ring_reader *reader);
/* Stop tracing. What has been traced can still be taken. */
void ring_reader__stop(struct ring_reader *reader);
/* Whether tracing has been over for longer than a person takes to press a key. */
bool ring_reader__has_long_ended(const struct ring_reader *reader);

#endif

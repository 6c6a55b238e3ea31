/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The sideband that a snapshot will need, in bounded memory. It is kept in two volumes, each of
 * which begins with a description of the target. When the newer is full, the older is dropped.
 */
#ifndef RTIT_TRIGGER_JOURNAL_H
#define RTIT_TRIGGER_JOURNAL_H

#include "capture/capture.h"
#include "image/pins.h"

struct volume {
	u8 *records;
	size_t size;
	size_t room;
	size_t described; /* the size of the description */
	u64 began; /* when the description did */
	u64 since;
};

struct journal {
	struct capture_sink sink; /* for the capture's records */
	struct capture *capture;
	struct pins *pins; /* the files that the records name, or NULL */
	struct volume older;
	struct volume newer;
	struct map children; /* by PID, the processes that the target has started */
	struct map switches; /* by CPU, the last switch record */
	size_t limit;
};

/* These return 0 or -ENOMEM. Call journal__free() even on failure. */
int journal__init(struct journal *journal, struct capture *capture, bool pins_files);
/* Call this between readings of the capture. */
int journal__trim(struct journal *journal);
void journal__free(struct journal *journal);

/*
 * Pass the records to @handle, in order for each CPU. They are complete from journal__since() on,
 * except for AUX records that report no gap.
 */
int journal__replay(const struct journal *journal, record_handler *handle, void *context);
u64 journal__since(const struct journal *journal);

/* The capture's clock. */
u64 journal__now(const struct journal *journal);

#endif

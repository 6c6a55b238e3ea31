/* SPDX-License-Identifier: GPL-2.0 */
/* The formats of a timeline. Errors in writing are left in the file. */
#ifndef RTIT_EXPORT_TIMELINE_H
#define RTIT_EXPORT_TIMELINE_H

#include <inttypes.h>
#include "analysis/slices.h"
#include "export/format.h"

struct timeline_totals {
	u64 instructions;
	bool exact;
};

struct timeline_format {
	const char *name;
	bool binary;
	/* NULL without memory. */
	struct slice_writer *(*open)(FILE *out);
	/* A mark named @text, on @track or, if that is NULL, on one for the whole trace. */
	void (*note)(struct slice_writer *writer, const struct track *track, u64 time,
		     const char *text);
	/* Frees @writer, and returns 0 or -ENOMEM. Where it can, a format stores @totals. */
	int (*close)(struct slice_writer *writer, const struct timeline_totals *totals);
};

extern const struct timeline_format perfetto_format, chrome_format;

/* What a mark is called. */
static inline struct short_text slice_event__name(const struct slice_event *mark)
{
	struct short_text name;

	if (mark->kind == SLICE_PTWRITE)
		snprintf(name.text, sizeof(name.text), "ptwrite 0x%" PRIx64, mark->value);
	else
		snprintf(name.text, sizeof(name.text), "gap: %s", flow_error__name(mark->value));
	return name;
}

#endif

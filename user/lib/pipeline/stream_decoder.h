/* SPDX-License-Identifier: GPL-2.0 */
/* A flow decoder that tracks which thread its trace belongs to. */
#ifndef RTIT_PIPELINE_STREAM_DECODER_H
#define RTIT_PIPELINE_STREAM_DECODER_H

#include "flow/flow.h"
#include "source/source.h"

struct stream_decoder {
	const struct machine *machine;
	/* a lower bound on the time, from sideband, for when the clock is too coarse */
	u64 earliest;
	s32 tid; /* that of the span being read, or -1 */
	bool located;
	struct flow flow;
};

struct stream_decoder *stream_decoder__new(struct source *source, enum flow_detail detail);

/* Prepare to decode bytes of @span, starting anywhere in it. */
void stream_decoder__select_span(struct stream_decoder *decoder, const struct span *span);

/* The same, and report any discontinuity before its first byte. */
void stream_decoder__open_span(struct stream_decoder *decoder, struct flow_worker *worker,
			       const struct span *span);

#endif

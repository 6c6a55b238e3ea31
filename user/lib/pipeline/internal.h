/* SPDX-License-Identifier: GPL-2.0 */
/* Declarations shared by the files of the pipeline. */
#ifndef RTIT_PIPELINE_INTERNAL_H
#define RTIT_PIPELINE_INTERNAL_H

#include "flow/call_log.h"
#include "pipeline/stream_decoder.h"
#include "pipeline/pipeline.h"
#include "util/vec.h"

/* Bytes decoded between checks of the block cache's size. */
#define SLICE_SIZE (256UL << 10)

struct stream_queue {
	struct stream_decoder *decoder;
	VEC(struct span) spans;
	size_t first; /* the spans before it are done */
	size_t used; /* bytes consumed of the first span */
	size_t overdue; /* how many spans of a live source have waited for a whole round */
	bool opened; /* the first span has been opened */
	u64 tsc; /* the sort key of the merge */
	struct flow_context *replayed; /* stands for the stream while logs are replayed */
};

struct heap;

static inline bool stream__has_spans(const struct stream_queue *stream)
{
	return stream->first < stream->spans.len;
}

struct pipeline {
	struct source *source;
	struct pipeline_options options;
	struct block_cache *blocks;
	struct flow_worker *workers; /* @options.threads of them; set up when first needed */
	/* Of each worker, or NULL. They are kept while a trace takes the reference path. */
	struct transition_cache **transitions;
	VEC(struct stream_queue) streams;
	struct round round; /* its samples are those not yet delivered */
	struct progress progress;
	u64 switch_ip;
	struct flow_stop *stops; /* shared by all stream decoders, if the code has uprobes */
	struct call_log log; /* for what is not decoded in segments */
	VEC(struct call_log *) logs; /* for the segments of a batch */
	size_t batch_size; /* these two are for split_in_order.c */
	u32 newest_view;
	bool ordered; /* decode with merge.c instead of split.c */
	bool splits_in_order; /* merge.c leaves what it can to split_in_order.c */
	bool needs_round; /* nothing more can be decoded without another round */
	bool unflushed; /* the transition caches may hold counts */
	bool done;
};

/* @options->detail, or DETAIL_HOPS if the trace has no TNT packets to walk the code with. */
enum flow_detail pipeline__detail(const struct pipeline *pipeline);

/* Returns NULL on ENOMEM. */
struct flow_worker *pipeline__worker(struct pipeline *pipeline, unsigned int index);

/* Call when the first span of @stream is fully decoded. */
void pipeline__release_span(struct pipeline *pipeline, struct stream_queue *stream);

void pipeline__free_logs(struct pipeline *pipeline);

/* Call these around any use of @stream's own flow, with worker 0. */
void pipeline__open_log(struct pipeline *pipeline, struct stream_queue *stream);
void pipeline__replay_log(struct pipeline *pipeline, struct stream_queue *stream);

/*
 * Make room in the caches, while no log waits to be replayed. Returns true if that cleared the
 * block cache. Every stream decoder must then relocate.
 */
bool pipeline__trim(struct pipeline *pipeline);

/* Decode one batch of what is queued, and set @pipeline->needs_round if that was all. */
int merge__advance(struct pipeline *pipeline);
int split__advance(struct pipeline *pipeline);
/*
 * Decode one batch of what comes before @time_watermark. Returns 1 if there may be more of that, 0
 * to leave the rest to merge.c, or -ENOMEM.
 */
int split_in_order__advance(struct pipeline *pipeline, struct heap *heap, u64 time_watermark);

#endif

// SPDX-License-Identifier: GPL-2.0
#include "analysis/edges.h"

struct edges {
	struct analysis analysis;
	struct edges_reader *reader;
};

static bool is_edge(const struct step *step)
{
	const struct block *block = step->block;

	if (!block || !step->to || step->insns != block->insns)
		return false;
	if (step->kind == STEP_ONWARD)
		return block->kind == INSN_JCC;
	return step->kind == STEP_BRANCH && block->kind != INSN_RET && !insn_is_far(block->kind);
}

static void on_step(struct sink *sink, const struct flow_context *context, const struct step *step,
		    u64 times)
{
	struct edges *edges = container_of(sink, struct edges, analysis.sink);

	counts__add_step(&edges->analysis.counts, step, times);
	for (unsigned int i = 0; i < step->nr_events; i++)
		if (step->events[i].kind == EVENT_ERROR || step->events[i].kind == EVENT_SKIPPED)
			edges->reader->problem(edges->reader, context, step, &step->events[i]);
	if (is_edge(step))
		edges->reader->edge(edges->reader, step, times);
}

static void free_edges(struct analysis *analysis)
{
	free(container_of(analysis, struct edges, analysis));
}

int edges__new(struct analysis **analysis, struct source *source, struct edges_reader *reader,
	       struct rtit_error *error)
{
	static const struct analysis_ops ops = { .free = free_edges };
	int err = analysis__need_branches(source__config(source), error);
	struct edges *edges;

	if (err)
		return err;
	edges = malloc(sizeof(*edges));
	if (!edges)
		return error__no_memory(error);
	*edges = (struct edges){ { &ops, DETAIL_EDGES, .sink.step = on_step }, reader };
	*analysis = &edges->analysis;
	return 0;
}

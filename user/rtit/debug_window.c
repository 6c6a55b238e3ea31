// SPDX-License-Identifier: GPL-2.0
#include "rtit/debug_window.h"
#include "rtit/decode.h"
#include "rtit/progress.h"

/* A first guess, which is ample for most programs. It is raised for as long as it falls short. */
#define BYTES_PER_INSTRUCTION 2
#define GROWTH		      8

struct window_decoder {
	struct cli *cli;
	struct window_options *options;
	struct cutoff cutoff;
	struct window_collector *collector;
	struct progress_line line;
	s32 pid; /* that the plan is for, or -1 */
	struct source *surveyed; /* for the plan, or NULL */
};

static struct tail_plan plan;

static bool needs_more(void *context)
{
	struct window_decoder *decoder = context;

	progress_line__show(&decoder->line, session__progress(&decoder->cli->session));
	return !window_collector__is_done(decoder->collector);
}

static bool has_no_instruction(void *context)
{
	return window_collector__began(((struct window_decoder *)context)->collector) == TIME_NEVER;
}

/* Each run but the first opens the source again. */
static int run_session(struct window_decoder *decoder, bool (*proceed)(void *context))
{
	struct cli *cli = decoder->cli;
	struct analysis *analysis = NULL;
	int err = 0;

	if (cli->session.analysis) {
		cli__on_stop(cli, NULL, NULL);
		session__close(&cli->session);
		err = cli__open_source(cli);
		if (err)
			return err;
		decoder->cutoff.mark = source__mark(cli->session.source);
	}
	if (decoder->options->plan)
		source__filter(cli->session.source, &plan.filter);
	err = window_collector__new(&decoder->collector, &analysis, cli->session.source,
				    decoder->options, &decoder->cutoff, &cli->error);
	err = err ?: decode__start(cli, analysis);
	err = err ?: session__run(&cli->session, proceed, decoder, &cli->error);
	progress_line__clear(&decoder->line);
	if (!err && cli__interrupted())
		err = error__set(&cli->error, EINTR, "interrupted before gdb was started");
	return err;
}

static int resolve_times(struct window_decoder *decoder)
{
	struct time_range *time = &decoder->options->time;
	u64 began;
	int err;

	if (!time->from.relative && !time->to.relative)
		return 0;
	err = run_session(decoder, has_no_instruction);
	began = err ? TIME_NEVER : window_collector__began(decoder->collector);
	if (began != TIME_NEVER)
		*time = (struct time_range){ { time_bound__resolve(time->from, began), false },
					     { time_bound__resolve(time->to, began), false } };
	return err;
}

/* A trigger that did not freeze the trace is found by counting from the start. */
static int survey(struct window_decoder *decoder)
{
	struct cli *cli = decoder->cli;
	int err;

	if (decoder->cutoff.point.exit || !decode__can_read_again(cli))
		return 0;
	err = resolve_times(decoder);
	err = err ?: source__open_file(&decoder->surveyed, cli->input, cli->symfs, &cli->error);
	err = err ?: tail_plan__survey(&plan, decoder->surveyed, &cli->error);
	if (!err && plan.usable)
		decoder->options->plan = &plan;
	return err;
}

static int choose(const struct window_decoder *decoder, u64 bytes)
{
	const struct window_options *options = decoder->options;
	const struct tail_request request = {
		.bytes = bytes,
		.from = options->time.from.ns,
		.to = options->time.to.ns,
		.pid = decoder->pid,
		.tids = &options->tids,
		.most_threads = 2UL * WINDOW_MAX_THREADS,
	};

	if (options->plan && tail_plan__choose(&plan, source__machine(decoder->surveyed), &request))
		return error__no_memory(&decoder->cli->error);
	return 0;
}

static int decode(struct window_decoder *decoder, const struct window **window)
{
	struct cli *cli = decoder->cli;
	u64 bytes = BYTES_PER_INSTRUCTION * decoder->options->instructions;
	struct totals totals = {};
	int err;

	do {
		totals__free(&totals);
		err = choose(decoder, bytes) ?: run_session(decoder, needs_more);
		err = err ?: session__totals(&cli->session, &totals, &cli->error);
		if (err)
			return err;
		*window = window_collector__finish(decoder->collector);
		bytes *= GROWTH;
	} while (*window && window_collector__needs_more(decoder->collector) && bytes < BIT(60));
	text__problems(stderr, "rtit: warning: ", &totals);
	totals__free(&totals);
	return *window ? 0 : error__no_memory(&cli->error);
}

/* Among many processes, it is much quicker to plan for one. But the last may have no trace. */
static int decode_last_process(struct window_decoder *decoder, const struct window **window,
			       bool *others)
{
	const struct trigger_mark *mark = decoder->cutoff.mark;
	int err = 0;

	if (decoder->options->tids.ids.len)
		return decode(decoder, window);
	decoder->pid = mark ? mark->pid : -1;
	if (decoder->pid < 0 && decoder->options->plan) {
		err = choose(decoder, 0);
		decoder->pid = tail_plan__last_process(&plan);
		*others = decoder->pid >= 0;
	}
	err = err ?: decode(decoder, window);
	if (err || !*others || (*window)->threads.len)
		return err;
	decoder->pid = -1;
	*others = false;
	return decode(decoder, window);
}

int debug_window__decode(struct cli *cli, struct window_options *options,
			 const struct window **window)
{
	struct window_decoder decoder = { cli, options, .line = progress_line__new("decoded", true),
					  .pid = -1 };
	bool others = false;
	bool narrowed = options->tids.ids.len || options->time.from.ns ||
			options->time.to.ns != TIME_NEVER;
	int err = decode__open_source(cli) ?: decode__cutoff(cli, &decoder.cutoff);

	err = err ?: survey(&decoder);
	err = err ?: decode_last_process(&decoder, window, &others);
	options->plan = NULL;
	tail_plan__free(&plan);
	source__close(decoder.surveyed);
	if (!err && (others || (*window)->other_processes))
		cli__warn(
			"the recording has other processes too; choose one of their threads with --tid");
	if (!err && !(*window)->threads.len)
		err = error__set(
			&cli->error, ENODATA, "the trace has no instruction in user mode%s",
			narrowed ? " for that --tid and --time; 'rtit history' shows what it has" :
			decoder.cutoff.mark ? "; 'rtit catch -i' shows the stacks of idle threads" :
					      "");
	return err;
}

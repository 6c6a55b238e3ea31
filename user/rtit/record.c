// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <signal.h>
#include "capture/ring_reader.h"
#include "export/format.h"
#include "image/host.h"
#include "image/pins.h"
#include "perfdata/writer.h"
#include "rtit/commands.h"
#include "rtit/progress.h"
#include "source/ordered_events.h"
#include "util/file.h"

#define DEFAULT_FILE "perf.data"

struct recorder {
	struct capture capture;
	struct ring_reader *volatile reader;
	struct writer writer;
	struct capture_sink sink;
	struct ordered_events events; /* for its task_stats */
	struct pins *pins; /* for the build-ID cache, or NULL */
	u64 written; /* bytes of trace */

	VEC(struct iovec) pieces;
	volatile sig_atomic_t stop;
	volatile sig_atomic_t abandon;
	bool cut_short;
};

static struct recorder the_recorder;

static int pin_file(void *context, const struct perf_event_header *header)
{
	struct recorder *recorder = context;
	struct sideband event;

	if (recorder->pins &&
	    record__to_mapping_or_fork(header, &recorder->capture.meta.events, &event))
		pins__note(recorder->pins, &event);
	return 0;
}

static int write_record(void *context, const struct perf_event_header *header)
{
	struct recorder *recorder = context;
	const struct record record = record__at(header);

	writer__add_record(&recorder->writer, header);
	if (record.type == PERF_RECORD_SWITCH || record.type == PERF_RECORD_SWITCH_CPU_WIDE)
		return 0;
	return ordered_events__add_sideband(&recorder->events, &record) == -ENOMEM ? -ENOMEM : 0;
}

/* The reader pins the files of all other records, as soon as it reads them. */
static int write_own_record(void *context, const struct perf_event_header *header)
{
	return pin_file(context, header) ?: write_record(context, header);
}

/* Write all of a ring's trace in @batch as one record. *@piece is its first, and moves past it. */
static int write_trace(struct recorder *recorder, const struct ring_batch *batch,
		       const struct aux_piece **piece)
{
	const struct perf_auxtrace aux = {
		.offset = (*piece)->offset,
		.reference = batch->reference_tsc,
		.idx = (*piece)->index,
		.tid = (*piece)->ring->tid,
		.cpu = (*piece)->ring->cpu,
	};

	recorder->pieces.len = 0;
	do {
		struct iovec *slot = vec_push(&recorder->pieces);

		if (!slot)
			return -ENOMEM;
		*slot = (struct iovec){ (void *)(*piece)->data, (*piece)->size };
		*piece = (*piece)->next;
	} while (*piece && !(*piece)->first);
	writer__add_trace(&recorder->writer, aux, recorder->pieces.items, recorder->pieces.len);
	return 0;
}

static int write_batch(struct recorder *recorder, const struct ring_batch *batch,
		       struct rtit_error *error)
{
	const struct aux_piece *piece = batch->pieces;
	u64 settled = recorder->events.newest;
	int err = records__for_each(batch->records, 0, batch->records_size, write_record, recorder);

	while (!err && piece)
		err = write_trace(recorder, batch, &piece);
	if (err)
		return error__no_memory(error);
	recorder->written += batch->trace_size;
	return ordered_events__apply(&recorder->events, settled, error) ?:
		       writer__end_batch(&recorder->writer, error);
}

static void on_stop(void *context)
{
	struct recorder *recorder = context;

	recorder->stop = true;
	if (recorder->reader)
		ring_reader__stop(recorder->reader);
}

static void on_abandon(void *context)
{
	((struct recorder *)context)->abandon = true;
	on_stop(context);
}

static bool has_long_ended(void *context)
{
	const struct recorder *recorder = context;

	return recorder->reader && ring_reader__has_long_ended(recorder->reader);
}

static void on_snapshot(int signo __maybe_unused)
{
	int saved = errno;

	if (the_recorder.reader)
		ring_reader__snapshot(the_recorder.reader);
	errno = saved;
}

static void save_kernel(const struct destination *destination)
{
	struct rtit_error why;

	if (!destination->kcore_dir)
		cli__warn(
			"a pipe cannot carry the kernel's code, which decoding needs; record to a file");
	else if (host__save_kernel(destination->kcore_dir, &why))
		cli__warn("the kernel's code is not kept with the trace: %s", why.message);
}

static int start_reader(struct recorder *recorder, struct rtit_error *error)
{
	const struct ring_reader_options options = { .peek = pin_file, .context = recorder };
	struct ring_reader *reader;
	int err = ring_reader__new(&reader, &recorder->capture, &options, error);

	if (err)
		return err;
	recorder->reader = reader;
	if (recorder->stop)
		ring_reader__stop(reader);
	return 0;
}

static int start(struct recorder *recorder, struct cli *cli, const char *path)
{
	struct capture *capture = &recorder->capture;
	struct writer *writer = &recorder->writer;
	int err = capture__open(capture, &cli->capture, &cli->error);
	bool kernel = capture->kernel_tracking;

	err = err ?: start_reader(recorder, &cli->error);
	if (err)
		return err;
	cli__warn_left_out(capture__count_left_out(capture));
	if (meta__add_host(&capture->meta, kernel))
		return error__no_memory(&cli->error);
	err = writer__open(writer, path, kernel, &capture->meta, &cli->error);
	if (err)
		return err;
	if (kernel)
		save_kernel(&writer->destination);
	if (capture__track(capture) || capture__describe(capture, &recorder->sink))
		return error__no_memory(&cli->error);
	err = writer__end_batch(writer, &cli->error);
	if (err)
		return err;
	if (recorder->stop && cli->cmd)
		return error__set(&cli->error, EINTR, "interrupted before %s was run", cli->cmd[0]);
	ring_reader__start_tracing(recorder->reader);
	return cli__start_cmd(cli) ?: destination__publish(&writer->destination, &cli->error);
}

/* Returns 1 if there are more. */
static int record_batch(struct recorder *recorder, struct rtit_error *error)
{
	struct batches *batches = ring_reader__batches(recorder->reader);
	int err = ring_reader__wait(recorder->reader, -1, error);
	struct ring_batch *batch = err ? NULL : batches__take(batches);
	bool last;

	if (!batch)
		return err;
	last = batch->state.last;
	err = batches__load(batches, batch, false, error) ?: write_batch(recorder, batch, error);
	batches__put_all(batches, batch);
	return err ?: !last;
}

static int record(struct recorder *recorder, struct rtit_error *error)
{
	struct batches *batches = ring_reader__batches(recorder->reader);
	struct progress_line line = progress_line__new("written", true);
	int more;

	do {
		more = record_batch(recorder, error);
		if (has_long_ended(recorder))
			progress_line__show(&line, (struct progress){ recorder->written,
								      batches__waiting(batches) });
	} while (more > 0 && !recorder->abandon);
	progress_line__clear(&line);
	if (more < 0)
		return more;
	recorder->cut_short = more;
	return 0;
}

static void summarise(struct recorder *recorder, struct cli *cli, const struct rtit_error *warning,
		      const char *name)
{
	const struct capture *capture = &recorder->capture;
	struct source_status status = { .omissions = capture->meta.omissions,
					.held_time = recorder->events.task_stats.held_time };

	omissions__merge(&status.omissions, &recorder->events.task_stats.omissions);
	text__status(stderr, "rtit: ", &status);
	if (warning->message[0])
		cli__warn("%s", warning->message);
	if (recorder->cut_short)
		cli__warn("interrupted, so the end of the trace is missing");
	else if (capture->gaps && !capture->doubtful)
		cli__warn("trace was lost: %" PRIu64 " gap%s; %s", capture->gaps,
			  capture->gaps == 1 ? "" : "s", capture__remedy(capture));
	if (capture->lost_records)
		cli__warn("records of mappings and switches were lost %" PRIu64
			  " times, so some trace may not decode; write to a faster disk",
			  capture->lost_records);
	cli__warn("wrote %" PRIu64 " bytes of trace to %s", recorder->written, name);
	cli->exact = !capture->gaps && !capture->lost_records && !capture->doubtful &&
		     !recorder->cut_short && !status.omissions.count;
}

static int finish(struct recorder *recorder, struct cli *cli, const char *name)
{
	struct ring_reader_status status;
	int err;

	ring_reader__status(recorder->reader, &status);
	ring_reader__end(recorder->reader);
	if (recorder->cut_short && capture__lose_end(&recorder->capture, &recorder->sink))
		return error__no_memory(&cli->error);
	err = ordered_events__apply(&recorder->events, TIME_NEVER, &cli->error) ?:
		      writer__finish(&recorder->writer, &cli->error);
	if (err)
		return err;
	if (recorder->pins && !recorder->abandon)
		cli__cache_files(recorder->pins, &recorder->capture.meta.recording);
	summarise(recorder, cli, &status.warning, name);
	return 0;
}

static int run(struct cli *cli)
{
	static const struct cli_stopper stopper = { on_stop, on_abandon, has_long_ended };
	struct sigaction snapshot = { .sa_handler = on_snapshot, .sa_flags = SA_RESTART };
	const char *path = cli->output_path ?: DEFAULT_FILE;
	struct recorder *recorder = &the_recorder;
	struct ring_reader *reader;
	int err;

	cli->trace_to_stdout = file__is_standard_output(path);
	cli->capture.build_ids = true;
	err = cli__fork_cmd(cli);
	if (err)
		return err;
	recorder->pins = cli->config->watch.keep_files ? pins__new("") : NULL;
	if (cli->config->watch.keep_files && !recorder->pins)
		return error__no_memory(&cli->error);
	recorder->sink = (struct capture_sink){ .record = write_own_record, .context = recorder };
	recorder->events.meta = &recorder->capture.meta;
	cli__on_stop(cli, &stopper, recorder);
	signal(SIGPIPE, SIG_IGN);
	if (cli->capture.snapshot)
		sigaction(SIGUSR2, &snapshot, NULL);

	err = start(recorder, cli, path) ?: record(recorder, &cli->error);
	err = err ?: finish(recorder, cli, cli->trace_to_stdout ? "standard output" : path);
	reader = recorder->reader;
	recorder->reader = NULL;
	ring_reader__free(reader);
	pins__free(recorder->pins);
	writer__close(&recorder->writer);
	ordered_events__free(&recorder->events);
	vec_free(&recorder->pieces);
	capture__close(&recorder->capture);
	return err;
}

const struct command record_command = {
	.name = "record",
	.summary = "Write a trace to a perf.data, which perf reads too",
	.usage = "TARGET",
	.example = "  rtit record -- ./prog arg\n"
		   "  rtit record -o server.data -p 1234 -- sleep 1\n"
		   "  rtit record --snapshot -m 64K -- ./prog       (SIGUSR2 takes one more)",
	.takes = CLI_OUTPUT | CLI_TARGET | CLI_STRICT,
	.settings = IN_CLI_RECORD,
	.run = run,
};

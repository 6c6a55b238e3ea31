// SPDX-License-Identifier: GPL-2.0
#include "export/mark.h"
#include "export/timeline.h"
#include "options/time_option.h"
#include "rtit/commands.h"
#include "rtit/decode.h"
#include "util/parse.h"

/* About 20 MB for Perfetto and 70 MB of JSON, which the viewers open in seconds. */
#define DEFAULT_MAX_SLICES 500000

enum {
	KEY_MIN_DURATION = CLI_KEY_OWN,
	KEY_TIME,
	KEY_FUNCTION,
	KEY_INLINE,
};

static const struct argp_option options[] = {
	{ "min-duration", KEY_MIN_DURATION, "T", 0,
	  "Leave out calls shorter than T, such as 5us, and no others (default: keep at most 500,000)",
	  0 },
	{ "time", KEY_TIME, "FROM,TO", 0, "Only this time: " TIME_OPTION_HELP, 0 },
	{ "function", KEY_FUNCTION, "NAME", 0,
	  "Only its calls, and all within them; may be repeated", 0 },
	{ "inline", KEY_INLINE, NULL, 0, "Show inlined functions too, which is slower", 0 },
	{},
};

static const struct timeline_format *const formats[] = { &perfetto_format, &chrome_format };
static const struct timeline_format *format;
static struct slices_options asked = { .max_slices = DEFAULT_MAX_SLICES, .time.to.ns = TIME_NEVER };

static const char *format_name(size_t index)
{
	return index < ARRAY_SIZE(formats) ? formats[index]->name : NULL;
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
	switch (key) {
	case KEY_MIN_DURATION:
		if (!parse__duration(arg, &asked.min_duration))
			cli__usage_error(state, "--min-duration: '%s' is not a time such as 5us",
					 arg);
		asked.max_slices = 0;
		break;
	case KEY_TIME:
		cli__time_range(state, arg, &asked.time);
		break;
	case KEY_FUNCTION:
		return -vec_add(&asked.functions, parse__trim(arg));
	case KEY_INLINE:
		asked.inlined = true;
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

/* A line for each thing that the timeline lacks. */
static void print_notes(FILE *out, const struct slices_summary *summary,
			const struct totals *totals)
{
	text__warnings(out, "warning: ",
		       &(struct profile){ .totals = *totals, .too_deep = summary->too_deep });
	if (!summary->timed && summary->ended)
		fputs("the trace has no timing packets, so each instruction counts as 1 ns\n", out);
	if (summary->written < summary->slices)
		fprintf(out, "left out %s of %s calls, those shorter than %s%s\n",
			text__number(summary->slices - summary->written).text,
			text__number(summary->slices).text,
			text__duration(summary->min_duration).text,
			asked.max_slices ? "; for more, use --time, --function or --min-duration" :
					   "");
	if (summary->below_max_depth)
		fprintf(out,
			"left out %s calls that are more than %u deep, which Perfetto cannot show\n",
			text__number(summary->below_max_depth).text, SLICES_MAX_DEPTH);
	if (summary->marks_left_out)
		fprintf(out, "left out the last %s marks; for them, use --time or --min-duration\n",
			text__number(summary->marks_left_out).text);
	if (!summary->slices && asked.functions.len)
		fputs("no function of that name was called; 'rtit profile' lists those that were\n",
		      out);
	if (!summary->slices && (asked.time.from.ns || asked.time.to.ns != TIME_NEVER))
		fprintf(out,
			"the trace runs from %" PRIu64 ".%09" PRIu64
			" for %s; is --time within it?\n",
			summary->began / NS_PER_S, summary->began % NS_PER_S,
			text__duration(summary->ended - summary->began).text);
}

static int write_notes(struct slice_writer *writer, const struct slices_summary *summary,
		       const struct totals *totals)
{
	u64 time = MAX(summary->began, time_bound__resolve(asked.time.from, summary->began));
	char *notes = NULL, *line;
	size_t size;
	FILE *out = open_memstream(&notes, &size);

	if (!out)
		return -ENOMEM;
	print_notes(out, summary, totals);
	fclose(out);
	for (char *rest = notes; (line = strsep(&rest, "\n")) && *line;) {
		cli__warn("%s", line);
		format->note(writer, NULL, time, line);
	}
	free(notes);
	return 0;
}

static void write_trigger(struct slice_writer *writer, const struct slices *slices,
			  const struct trigger_mark *mark)
{
	char text[MARK_SUMMARY_SIZE + sizeof("trigger: ")];

	mark__summarise(mark, stpcpy(text, "trigger: "));
	format->note(writer, mark->tid < 0 ? NULL : slices__track(slices, mark->tid), mark->time,
		     text);
}

static int write_timeline(struct cli *cli, struct slice_writer *writer,
			  struct timeline_totals *result)
{
	struct source *source = cli->session.source;
	struct analysis *analysis = NULL;
	struct slices_summary summary;
	struct slices *slices = NULL;
	struct totals totals = {};
	int err = slices__new(&slices, &analysis, source, &asked, writer, &cli->error);

	err = err ?: decode__start(cli, analysis);
	err = err ?: decode__run(cli, true, NULL, NULL);
	err = err ?: session__totals(&cli->session, &totals, &cli->error);
	err = err ?: slices__finish(slices, &summary, &cli->error);
	if (!err && source__mark(source))
		write_trigger(writer, slices, source__mark(source));
	if (!err && write_notes(writer, &summary, &totals))
		err = error__no_memory(&cli->error);
	cli->exact = !err && totals__are_exact(&totals) && !summary.too_deep;
	*result = (struct timeline_totals){ totals.instructions, cli->exact };
	totals__free(&totals);
	return err;
}

static int run(struct cli *cli)
{
	struct timeline_totals totals;
	struct slice_writer *writer;
	int err;

	format = formats[cli->format];
	err = format->binary ? cli__check_binary(cli, format->name) : 0;
	err = err ?: decode__open_source(cli);
	if (err)
		return err;
	writer = format->open(cli->out);
	if (!writer)
		return error__no_memory(&cli->error);
	err = write_timeline(cli, writer, &totals);
	return format->close(writer, &totals) ? error__no_memory(&cli->error) : err;
}

const struct command timeline_command = {
	.name = "timeline",
	.summary = "Show every call on a timeline, for ui.perfetto.dev or chrome://tracing",
	.usage = "SOURCE",
	.example = "  rtit timeline -o prog.pftrace -- ./prog arg\n"
		   "  rtit timeline --function handle -o handle.pftrace -i perf.data\n"
		   "  rtit timeline --time 10ms,20ms --min-duration 2us -o part.pftrace -p 1234",
	.takes = CLI_OUTPUT | CLI_SOURCE | CLI_DAEMON,
	.format = format_name,
	.options = options,
	.parse = parse,
	.run = run,
};

// SPDX-License-Identifier: GPL-2.0
#include <strings.h>
#include "export/incident.h"
#include "export/timeline.h"
#include "rtit/binary.h"
#include "rtit/commands.h"
#include "rtit/decode.h"
#include "util/parse.h"

/* About 20 MB for Perfetto and 70 MB of JSON, which the viewers open in seconds. */
#define DEFAULT_MOST_SLICES 500000

enum {
	KEY_FORMAT = CLI_KEY_OWN,
	KEY_MIN_DURATION,
	KEY_TIME,
	KEY_FUNCTION,
};

static const struct argp_option options[] = {
	{ "format", KEY_FORMAT, "F", 0, "perfetto (the default) or json, Chrome's format", 0 },
	{ "min-duration", KEY_MIN_DURATION, "T", 0,
	  "Leave out calls shorter than T, such as 5us, and no others (default: keep at most 500,000)",
	  0 },
	{ "time", KEY_TIME, "FROM,TO", 0,
	  "Only this time: seconds as rtit script shows them or, with a unit, since the trace began",
	  0 },
	{ "function", KEY_FUNCTION, "NAME", 0,
	  "Only its calls, and all within them; may be repeated", 0 },
	{},
};

static const struct timeline_format *format = &perfetto_format;
static struct slices_options asked = { .most = DEFAULT_MOST_SLICES, .to.ns = TIME_NEVER };

static void parse_format(const struct argp_state *state, const char *name)
{
	format = strcasecmp(name, chrome_format.name) ? &perfetto_format : &chrome_format;
	if (strcasecmp(name, format->name))
		cli__usage_error(state, "--format: '%s' is not perfetto or json", name);
}

/* An empty one is left as it is. */
static bool parse_moment(char *text, struct moment *moment)
{
	char seconds[64];

	text = parse__trim(text);
	if (!*text)
		return true;
	moment->relative = parse__duration(text, &moment->ns);
	return moment->relative ||
	       (snprintf(seconds, sizeof(seconds), "%ss", text) < (int)sizeof(seconds) &&
		!text[strspn(text, "0123456789.")] && parse__duration(seconds, &moment->ns));
}

static void parse_time(const struct argp_state *state, char *text)
{
	char *from = strsep(&text, ",");

	if (!text || !parse_moment(from, &asked.from) || !parse_moment(text, &asked.to))
		cli__usage_error(
			state,
			"--time takes FROM,TO, such as 812.35,812.36 or 10ms,20ms; either may be empty");
	if (asked.from.relative == asked.to.relative && asked.from.ns > asked.to.ns)
		cli__usage_error(state, "--time: FROM is later than TO");
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
	switch (key) {
	case KEY_FORMAT:
		parse_format(state, parse__trim(arg));
		break;
	case KEY_MIN_DURATION:
		if (!parse__duration(arg, &asked.min_duration))
			cli__usage_error(state, "--min-duration: '%s' is not a time such as 5us",
					 arg);
		asked.most = 0;
		break;
	case KEY_TIME:
		parse_time(state, arg);
		break;
	case KEY_FUNCTION:
		asked.functions = asked.functions ?: calloc(state->argc, sizeof(char *));
		if (!asked.functions)
			return -ENOMEM;
		asked.functions[asked.nr_functions++] = parse__trim(arg);
		break;
	case ARGP_KEY_END:
		if (format != &chrome_format)
			cli__check_suffix(state, "json", "--format json");
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

/* A line for each thing that the timeline lacks. */
static void print_notes(FILE *out, const struct slices_summary *summary)
{
	text__warnings(out, "warning: ",
		       &(struct report){ .totals = *summary->totals,
					 .too_deep = summary->too_deep });
	if (!summary->timed && summary->ended)
		fputs("the trace has no timing packets, so each instruction counts as 1 ns\n", out);
	if (summary->written < summary->slices)
		fprintf(out, "left out %s of %s calls, those shorter than %s%s\n",
			text__number(summary->slices - summary->written).text,
			text__number(summary->slices).text,
			text__duration(summary->min_duration).text,
			asked.most ? "; for more, use --time, --function or --min-duration" : "");
	if (summary->marks_left_out)
		fprintf(out, "left out the last %s marks; for them, use --time or --min-duration\n",
			text__number(summary->marks_left_out).text);
	if (!summary->slices && asked.nr_functions)
		fputs("no function of that name was called; 'rtit profile' lists those that were\n",
		      out);
	if (!summary->slices && (asked.from.ns || asked.to.ns != TIME_NEVER))
		fprintf(out,
			"the trace runs from %" PRIu64 ".%09" PRIu64
			" for %s; is --time within it?\n",
			summary->began / NS_PER_S, summary->began % NS_PER_S,
			text__duration(summary->ended - summary->began).text);
}

static int write_notes(struct slice_writer *writer, const struct slices_summary *summary)
{
	u64 time = MAX(summary->began, asked.from.ns + (asked.from.relative ? summary->began : 0));
	char *notes = NULL, *line;
	size_t size;
	FILE *out = open_memstream(&notes, &size);

	if (!out)
		return -ENOMEM;
	print_notes(out, summary);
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
			  struct timeline_totals *totals)
{
	struct slices_summary summary;
	struct slices *slices = NULL;
	int err = slices__new(&slices, cli->source, &asked, writer, &cli->error);

	err = err ?: decode__run(cli, slices__pipeline(slices), true, NULL, NULL);
	err = err ?: slices__finish(slices, &summary, &cli->error);
	if (!err && source__mark(cli->source))
		write_trigger(writer, slices, source__mark(cli->source));
	if (!err && write_notes(writer, &summary))
		err = error__no_memory(&cli->error);
	cli->exact = !err && totals__are_exact(summary.totals) && !summary.too_deep;
	*totals = (struct timeline_totals){ err ? 0 : summary.totals->instructions, cli->exact };
	slices__free(slices);
	return err;
}

static int run(struct cli *cli)
{
	int err = format->binary ? binary__check_output(cli, format->name) : 0;
	struct timeline_totals totals;
	struct slice_writer *writer;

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
	.summary = "Show every call on a timeline, for ui.perfetto.dev",
	.usage = "SOURCE",
	.example = "  rtit timeline -o prog.pftrace -- ./prog arg\n"
		   "  rtit timeline --function handle -o handle.pftrace -i perf.data\n"
		   "  rtit timeline --time 10ms,20ms --min-duration 2us -o part.pftrace -p 1234",
	.takes = CLI_OUTPUT | CLI_SOURCE | CLI_DAEMON,
	.options = options,
	.parse = parse,
	.run = run,
};

// SPDX-License-Identifier: GPL-2.0
#include "util/escape.h"
#include "rtit/client.h"
#include "rtit/commands.h"

enum {
	KEY_SNAPSHOTS = CLI_KEY_OWN
};

static const struct argp_option options[] = {
	{ "snapshots", KEY_SNAPSHOTS, NULL, 0, "List the snapshots that it keeps, the oldest first",
	  0 },
	{},
};

static bool lists_snapshots;

static error_t parse(int key, char *arg __maybe_unused, struct argp_state *state __maybe_unused)
{
	lists_snapshots |= key == KEY_SNAPSHOTS;
	return key == KEY_SNAPSHOTS ? 0 : ARGP_ERR_UNKNOWN;
}

static const char *text_of(const json_t *capture, const char *key)
{
	return json_string_value(json_object_get(capture, key)) ?: "";
}

static double number_of(const json_t *capture, const char *key)
{
	return json_number_value(json_object_get(capture, key));
}

static void print_capture(FILE *out, const json_t *capture)
{
	fprintf(out, "%4.0f  ", number_of(capture, "id"));
	escape__print(out, *text_of(capture, "name") ? text_of(capture, "name") : "-", -12);
	fputs("  ", out);
	escape__print(out, text_of(capture, "state"), -8);
	fprintf(out, "  %8.1f MB  %7.3f s  %9.0f  ", number_of(capture, "decoded_bytes") / 1e6,
		number_of(capture, "lost_seconds"), number_of(capture, "snapshots"));
	escape__print(out, text_of(capture, "target"), 0);
	if (*text_of(capture, "error"))
		fputs(": ", out);
	escape__print(out, text_of(capture, "error"), 0);
	fputc('\n', out);
}

static void print_captures(FILE *out, const json_t *captures)
{
	fprintf(out, "%4s  %-12s  %-8s  %11s  %9s  %9s  %s\n", "ID", "NAME", "STATE", "DECODED",
		"LOST", "SNAPSHOTS", "TARGET");
	for (size_t i = 0; i < json_array_size(captures); i++)
		print_capture(out, json_array_get(captures, i));
}

static void print_snapshots(FILE *out, const json_t *snapshots)
{
	int width = 0;

	for (size_t i = 0; i < json_array_size(snapshots); i++)
		width = MAX(width, (int)strlen(text_of(json_array_get(snapshots, i), "path")));
	fprintf(out, "%-12s  %11s  %-*s  %s\n", "CAPTURE", "SIZE", width, "FILE", "CAUSE");
	for (size_t i = 0; i < json_array_size(snapshots); i++) {
		const json_t *snapshot = json_array_get(snapshots, i);

		escape__print(out, text_of(snapshot, "capture"), -12);
		fprintf(out, "  %8.2f MB  ", number_of(snapshot, "bytes") / 1e6);
		escape__print(out, text_of(snapshot, "path"), -width);
		fputs("  ", out);
		escape__print(out, text_of(snapshot, "cause"), 0);
		fputc('\n', out);
	}
}

static int run(struct cli *cli)
{
	json_t *list;
	int err = (lists_snapshots ? client__list_snapshots : client__list)(cli, &list) ?:
			  cli__open_output(cli);

	if (!err && cli->format) {
		json_dumpf(list, cli->out, JSON_INDENT(2) | JSON_ENSURE_ASCII);
		fputc('\n', cli->out);
	} else if (!err && lists_snapshots) {
		print_snapshots(cli->out, json_object_get(list, "snapshots"));
	} else if (!err) {
		print_captures(cli->out, json_object_get(list, "captures"));
	}
	json_decref(list);
	return err;
}

const struct command list_command = {
	.name = "list",
	.summary = "List the captures or the snapshots that rtitd holds",
	.example = "  rtit list\n"
		   "  rtit list --snapshots",
	.takes = CLI_SOCKET | CLI_OUTPUT,
	.format = cli__text_or_json,
	.options = options,
	.parse = parse,
	.run = run,
};

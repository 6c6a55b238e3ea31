// SPDX-License-Identifier: GPL-2.0
#include "util/escape.h"
#include "rtit/client.h"
#include "rtit/commands.h"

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

static int run(struct cli *cli)
{
	json_t *list, *captures;
	int err = client__list(cli, &list) ?: cli__open_output(cli);

	if (!err && cli->format) {
		json_dumpf(list, cli->out, JSON_INDENT(2) | JSON_ENSURE_ASCII);
		fputc('\n', cli->out);
	} else if (!err) {
		captures = json_object_get(list, "captures");
		fprintf(cli->out, "%4s  %-12s  %-8s  %11s  %9s  %9s  %s\n", "ID", "NAME", "STATE",
			"DECODED", "LOST", "SNAPSHOTS", "TARGET");
		for (size_t i = 0; i < json_array_size(captures); i++)
			print_capture(cli->out, json_array_get(captures, i));
	}
	json_decref(list);
	return err;
}

const struct command list_command = {
	.name = "list",
	.summary = "List the captures that rtitd holds",
	.example = "  rtit list",
	.takes = CLI_SOCKET | CLI_OUTPUT,
	.format = cli__text_or_json,
	.run = run,
};

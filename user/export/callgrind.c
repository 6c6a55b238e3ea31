// SPDX-License-Identifier: GPL-2.0
/* Callgrind's format, for callgrind_annotate and KCachegrind: instructions by line, and calls. */
#include <inttypes.h>
#include <string.h>
#include "util/escape.h"
#include "export/format.h"

#define NO_FILE "???"

struct printer {
	FILE *out;
	const struct profile *profile;
	const char *file; /* that line numbers are in */
	bool *named; /* whether each function's number has been given its name */
	char **labels;
};

static void print_path(FILE *out, const char *field, const char *path)
{
	/* A value that begins with a parenthesis would be taken for the number of a name. */
	fprintf(out, "%s=%s", field, path && path[0] == '(' ? "./" : "");
	escape__print(out, path ?: NO_FILE, 0);
	fputc('\n', out);
}

/* @fields names the fields for its object, its file and itself. */
static void print_function(struct printer *printer, const char *const fields[3], u32 index)
{
	const struct function *function = &printer->profile->functions.items[index];

	print_path(printer->out, fields[0], function__object(function));
	print_path(printer->out, fields[1], function->file);
	fprintf(printer->out, "%s=(%u)", fields[2], index + 1);
	if (!printer->named[index])
		fprintf(printer->out, " %s", printer->labels[index]);
	fputc('\n', printer->out);
	printer->named[index] = true;
}

static void change_file(struct printer *printer, const char *file)
{
	if (file != printer->file)
		print_path(printer->out, "fi", file);
	printer->file = file;
}

static void print_call(struct printer *printer, const struct profile_call *call)
{
	static const char *const fields[] = { "cob", "cfi", "cfn" };
	const struct function *callee = &printer->profile->functions.items[call->callee];

	if (!callee->object || (!call->calls && !call->total.instructions))
		return;
	change_file(printer, call->file);
	print_function(printer, fields, call->callee);
	/* A call from before the trace counts too: readers take a cost without calls for self. */
	fprintf(printer->out, "calls=%" PRIu64 " %u\n%u %" PRIu64 "\n", MAX(call->calls, 1),
		callee->line, call->line, call->total.instructions);
}

static void print_functions(struct printer *printer)
{
	static const char *const fields[] = { "ob", "fl", "fn" };
	const struct profile *profile = printer->profile;
	size_t line = 0, call = 0;

	for (u32 i = 0; i < profile->functions.len; i++) {
		bool is_code = profile->functions.items[i].object;

		if (is_code) {
			fputc('\n', printer->out);
			print_function(printer, fields, i);
			printer->file = profile->functions.items[i].file;
		}
		for (; line < profile->lines.len && profile->lines.items[line].function == i;
		     line++) {
			change_file(printer, profile->lines.items[line].file);
			fprintf(printer->out, "%u %" PRIu64 "\n", profile->lines.items[line].line,
				profile->lines.items[line].self.instructions);
		}
		for (; call < profile->calls.len && profile->calls.items[call].caller == i; call++)
			if (is_code)
				print_call(printer, &profile->calls.items[call]);
	}
}

int callgrind__print(FILE *out, const struct profile *profile)
{
	struct printer printer = {
		.out = out,
		.profile = profile,
		.named = calloc(profile->functions.len + 1, sizeof(bool)),
		.labels = text__labels(profile),
	};
	int err = printer.named && printer.labels ? 0 : -ENOMEM;

	if (!err) {
		fputs("# callgrind format\nversion: 1\ncreator: rtit\n", out);
		text__warnings(out, "desc: Warning: ", profile);
		fprintf(out, "positions: line\nevents: Ir\nsummary: %" PRIu64 "\n",
			profile->totals.instructions);
		print_functions(&printer);
	}
	text__free_labels(printer.labels);
	free(printer.named);
	return err;
}

// SPDX-License-Identifier: GPL-2.0
/* Callgrind's format, for callgrind_annotate and KCachegrind: instructions, jumps and calls. */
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
	const struct profile_insn *insn; /* the next of each to be printed */
	const struct profile_jump *jump;
	const struct profile_call *call;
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

static int compare_places(const void *left, const void *right)
{
	const struct profile_insn *a = left, *b = right;

	return ascending(a->function, b->function) ?: ascending(a->address, b->address);
}

/* NULL if it did not run. */
static const struct profile_insn *find_insn(const struct profile *profile, u32 function,
					    u64 address)
{
	const struct profile_insn key = { .address = address, .function = function };

	return profile->instructions.len ?
		       bsearch(&key, profile->instructions.items, profile->instructions.len,
			       sizeof(key), compare_places) :
		       NULL;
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
	fprintf(printer->out, "calls=%" PRIu64 " 0x%" PRIx64 " %u\n0x%" PRIx64 " %u %" PRIu64 "\n",
		MAX(call->calls, 1), callee->address, callee->line, call->address, call->line,
		call->total.instructions);
}

/* A jump to another function is among the calls. */
static void print_jump(struct printer *printer, const struct profile_insn *from,
		       const struct profile_jump *jump)
{
	const struct profile_insn *to = find_insn(printer->profile, jump->function, jump->to);
	FILE *out = printer->out;

	if (!to || jump->is_call || jump->to_function != jump->function)
		return;
	if (to->file != from->file)
		print_path(out, "jfi", to->file);
	if (from->conditional)
		fprintf(out, "jcnd=%" PRIu64 "/%" PRIu64, jump->count, from->count);
	else
		fprintf(out, "jump=%" PRIu64, jump->count);
	fprintf(out, " 0x%" PRIx64 " %u\n0x%" PRIx64 " %u\n", to->address, to->line, from->address,
		from->line);
}

#define is_within(item, list) ((item) && (item) < (list).items + (list).len)

static void print_insn(struct printer *printer, const struct profile_insn *insn)
{
	change_file(printer, insn->file);
	fprintf(printer->out, "0x%" PRIx64 " %u %" PRIu64 "\n", insn->address, insn->line,
		insn->count);
	while (is_within(printer->jump, printer->profile->jumps) &&
	       printer->jump->function == insn->function && printer->jump->from == insn->address)
		print_jump(printer, insn, printer->jump++);
}

static void print_functions(struct printer *printer)
{
	static const char *const fields[] = { "ob", "fl", "fn" };
	const struct profile *profile = printer->profile;

	for (u32 i = 0; i < profile->functions.len; i++) {
		bool is_code = profile->functions.items[i].object;

		if (is_code) {
			fputc('\n', printer->out);
			print_function(printer, fields, i);
			printer->file = profile->functions.items[i].file;
		}
		while (is_within(printer->insn, profile->instructions) &&
		       printer->insn->function == i)
			print_insn(printer, printer->insn++);
		for (; is_within(printer->call, profile->calls) && printer->call->caller == i;
		     printer->call++)
			if (is_code)
				print_call(printer, printer->call);
	}
}

int callgrind__print(FILE *out, const struct profile *profile)
{
	struct printer printer = {
		.out = out,
		.profile = profile,
		.named = calloc(profile->functions.len + 1, sizeof(bool)),
		.labels = text__labels(profile),
		.insn = profile->instructions.items,
		.jump = profile->jumps.items,
		.call = profile->calls.items,
	};
	int err = printer.named && printer.labels ? 0 : -ENOMEM;

	if (!err) {
		fputs("# callgrind format\nversion: 1\ncreator: rtit\n", out);
		text__narrowing(out, "desc: Narrowed: ", profile);
		text__warnings(out, "desc: Warning: ", profile);
		fprintf(out, "positions: instr line\nevents: Ir\nsummary: %" PRIu64 "\n",
			profile->totals.instructions);
		print_functions(&printer);
	}
	text__free_labels(printer.labels);
	free(printer.named);
	return err;
}

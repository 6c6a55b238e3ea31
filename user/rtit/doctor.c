// SPDX-License-Identifier: GPL-2.0
#include <stdarg.h>
#include <string.h>
#include "util/escape.h"
#include "rtit/commands.h"
#include "rtit/doctor.h"

#define FINDING_WIDTH 6
#define SUBJECT_WIDTH 11

static const struct argp_option options[] = {
	{ "root", CLI_KEY_OWN, "DIR", 0,
	  "Judge another machine by the copies of its files under DIR, and try nothing", 0 },
	{}
};

static const char *root = "";

static error_t parse(int key, char *arg, struct argp_state *state __maybe_unused)
{
	if (key != CLI_KEY_OWN)
		return ARGP_ERR_UNKNOWN;
	root = arg;
	return 0;
}

static void print_line(FILE *out, const char *finding, const char *subject, const char *text)
{
	fprintf(out, "%-*s%-*s", FINDING_WIDTH, finding, SUBJECT_WIDTH, subject);
	escape__print(out, text, 0);
	fputc('\n', out);
}

void doctor__report(struct doctor *doctor, enum finding finding, const char *subject,
		    const char *format, ...)
{
	static const char *const names[] = {
		[FINDING_OK] = "ok",
		[FINDING_NOTE] = "note",
		[FINDING_FAIL] = "FAIL",
	};
	struct rtit_error text;
	char *remedy;
	va_list args;

	va_start(args, format);
	vsnprintf(text.message, sizeof(text.message), format, args);
	va_end(args);
	remedy = finding == FINDING_OK ? NULL : strstr(text.message, "; ");
	if (remedy)
		*remedy = '\0';
	print_line(doctor->out, names[finding], subject, text.message);
	if (remedy)
		print_line(doctor->out, "", "  to do:", remedy + strlen("; "));
	if (finding == FINDING_FAIL) {
		doctor->failed = true;
		doctor->cause = text;
	}
}

static void examine(struct doctor *doctor)
{
	char sysfs[PATH_MAX];
	struct rtit_error error;
	int err;

	snprintf(sysfs, sizeof(sysfs), "%s" SYSFS, doctor->root);
	err = pmu__open_pt(&doctor->pmu, sysfs, NULL, &error);
	doctor->has_pmu = !err;
	doctor__check_processor(doctor);
	if (doctor->failed)
		return;
	/* The check of the driver knows more about why there is none. */
	if (err && err != -ENODEV)
		doctor__report(doctor, FINDING_FAIL, "driver", "%s", error.message);
	else
		doctor__check_driver(doctor);
	if (!doctor->failed)
		doctor__check_kvm(doctor);
	if (!doctor->failed && !doctor->root[0])
		doctor__try_tracing(doctor);
	if (!doctor->failed)
		doctor__check_btf(doctor);
}

static int run(struct cli *cli)
{
	struct doctor doctor = { .root = root };
	int err = cli__open_output(cli);

	if (err)
		return err;
	doctor.out = cli->out;
	examine(&doctor);
	pmu__close(&doctor.pmu);
	if (!doctor.failed) {
		fputs(root[0] ? "\nNothing in these files keeps that machine from tracing.\n" :
				"\nThis machine can trace.\n",
		      cli->out);
		return 0;
	}
	/* The report is the result, whatever it says. */
	return output__commit(&cli->output, &cli->error) ?:
		       error__set(&cli->error, ENODEV, "%s machine cannot trace: %s",
				  root[0] ? "that" : "this", doctor.cause.message);
}

const struct command doctor_command = {
	.name = "doctor",
	.summary = "Say whether this machine can trace, and if not, what to change",
	.example = "  rtit doctor\n"
		   "  sudo rtit doctor -o doctor.txt",
	.takes = CLI_OUTPUT,
	.options = options,
	.parse = parse,
	.run = run,
};

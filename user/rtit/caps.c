// SPDX-License-Identifier: GPL-2.0
#include "export/caps.h"
#include "rtit/commands.h"

enum {
	KEY_SYSFS = CLI_KEY_OWN,
	KEY_PMU
};

static const struct argp_option options[] = {
	{ "sysfs", KEY_SYSFS, "DIR", 0, "Read DIR in place of " SYSFS, 0 },
	{ "pmu", KEY_PMU, "NAME", 0, "Describe this PMU (default rtit, or else intel_pt)", 0 },
	{}
};

static const char *sysfs = SYSFS;
static const char *pmu_name;

static error_t parse(int key, char *arg, struct argp_state *state __maybe_unused)
{
	if (key == KEY_SYSFS)
		sysfs = arg;
	else if (key == KEY_PMU)
		pmu_name = arg;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static int print(struct cli *cli, const struct pmu *pmu)
{
	int max_precise = pmu__max_precise(sysfs);
	json_t *object;

	if (!cli->format) {
		caps__print(cli->out, pmu, max_precise);
		return 0;
	}
	object = caps__json(pmu, max_precise);
	if (!object)
		return error__no_memory(&cli->error);
	json_dumpf(object, cli->out, JSON_INDENT(2) | JSON_ENSURE_ASCII);
	fputc('\n', cli->out);
	json_decref(object);
	return 0;
}

static int run(struct cli *cli)
{
	struct pmu pmu;
	int err = pmu__open_pt(&pmu, sysfs, pmu_name, &cli->error);

	if (!err)
		err = cli__open_output(cli) ?: print(cli, &pmu);
	pmu__close(&pmu);
	return err;
}

const struct command caps_command = {
	.name = "caps",
	.summary = "Say what this processor's tracing can do",
	.example = "  rtit caps\n"
		   "  rtit caps --json --pmu intel_pt",
	.takes = CLI_OUTPUT,
	.format = cli__text_or_json,
	.options = options,
	.parse = parse,
	.run = run,
};

// SPDX-License-Identifier: GPL-2.0
#include "export/script.h"
#include "options/time_option.h"
#include "rtit/commands.h"
#include "rtit/decode.h"

enum {
	KEY_ITRACE = CLI_KEY_OWN,
	KEY_NS,
	KEY_TIME,
	KEY_PID,
	KEY_TID,
	KEY_CPU
};

static const struct argp_option options[] = {
	{ "itrace", KEY_ITRACE, "OPTS", 0,
	  "What to print, in perf's letters (default cxwpIe): i[N{i,t,ns,us,ms}] instructions, b branches, c calls, r returns, x transactions, w PTWRITE, p power, I interrupts, e errors, g[N] call chains, l[N] last branches, sN skip N, q and qq without walking the code",
	  0 },
	{ "fields", 'F', "FIELDS", 0,
	  "Any of comm, pid, tid, cpu, time, period, event, flags, synth, ip, addr, sym, symoff, dso, srcline, brstack, brstacksym, insnlen, insn, disasm, ipc; or +FIELD and -FIELD",
	  0 },
	{ "ns", KEY_NS, NULL, 0, "Print times to the nanosecond", 0 },
	{ "time", KEY_TIME, "FROM,TO", 0, "Print only this time: " TIME_OPTION_HELP, 0 },
	{ "pid", KEY_PID, "LIST", 0, "Print only these processes (-p chooses what to trace)", 0 },
	{ "tid", KEY_TID, "LIST", 0, "Print only these threads", 0 },
	{ "cpu", KEY_CPU, "LIST", 0, "Print only these CPUs", 0 },
	{},
};

static struct script_options chosen;

static error_t parse(int key, char *arg, struct argp_state *state)
{
	const struct argp_option *option = options;
	struct rtit_error error;
	int err = 0;

	switch (key) {
	case ARGP_KEY_INIT:
	case KEY_ITRACE:
		err = itrace_options__parse(&chosen.itrace, key == KEY_ITRACE ? arg : NULL, &error);
		break;
	case 'F':
		err = script_options__fields(&chosen, arg, &error);
		break;
	case KEY_NS:
		chosen.nanoseconds = true;
		break;
	case KEY_TIME:
		err = time_option__parse(&chosen.times, arg, &error);
		break;
	case KEY_PID:
		err = id_list__parse(&chosen.pids, arg, &error);
		break;
	case KEY_TID:
		err = id_list__parse(&chosen.tids, arg, &error);
		break;
	case KEY_CPU:
		err = id_list__parse(&chosen.cpus, arg, &error);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	while (err && option->name && option->key != key)
		option++;
	if (err)
		cli__usage_error(state, "--%s: %s", option->name, error.message);
	return 0;
}

static void flush(void *script)
{
	script__flush(script);
}

static int print(struct cli *cli, struct script *script)
{
	struct source *source = cli->session.source;
	const struct trace_config *config = source__config(source);
	struct analysis *itrace = NULL;
	struct totals totals = {};
	int err = itrace__new(&itrace, source, &chosen.itrace, script__reader(script), &cli->error);

	if (chosen.times.len && config->time.mult && !config->tsc)
		cli__warn("the trace has no timing packets, so for --time everything is at 0");
	err = err ?: decode__start(cli, itrace);
	err = err ?: decode__run(cli, true, flush, script);
	err = err ?: session__totals(&cli->session, &totals, &cli->error);
	if (!err)
		text__problems(stderr, "rtit: warning: ", &totals);
	cli->exact = totals__are_exact(&totals);
	totals__free(&totals);
	return err;
}

static int run(struct cli *cli)
{
	struct script *script = NULL;
	int err = decode__open_source(cli);

	if (!err) {
		script = script__new(cli->out, cli->session.source, &chosen);
		err = script ? print(cli, script) : error__no_memory(&cli->error);
	}
	script__free(script);
	script_options__free(&chosen);
	return err;
}

const struct command script_command = {
	.name = "script",
	.summary = "Print branches, instructions and events, as perf script does",
	.usage = "SOURCE",
	.example = "  rtit script --itrace=cr -F +flags -- ls\n"
		   "  rtit script --itrace=i1i -F ip,sym,disasm,srcline --tid 1234 -i perf.data",
	.takes = CLI_OUTPUT | CLI_SOURCE | CLI_DAEMON,
	.options = options,
	.parse = parse,
	.run = run,
};

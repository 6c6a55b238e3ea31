// SPDX-License-Identifier: GPL-2.0
/* The options that subcommands share: TARGET, SOURCE, CAPTURE OPTIONS, -o and --socket. */
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>
#include "rtit/cli.h"
#include "util/parse.h"

#define MAX_JOBS 1024

enum {
	KEY_CGROUP = CLI_KEY_SHARED,
	KEY_FILTER,
	KEY_PER_THREAD,
	KEY_SNAPSHOT,
	KEY_LOSSLESS,
	KEY_BACKLOG,
	KEY_DESCENDANTS,
	KEY_STRICT,
	KEY_PT,
	KEY_RAW,
	KEY_ELF,
	KEY_CPU_MODEL,
	KEY_SYMFS,
	KEY_CAPTURE,
	KEY_SOCKET,
};

enum {
	GROUP_OWN,
	GROUP_TARGET,
	GROUP_CAPTURE,
	GROUP_SOURCE
};

static const struct argp_option output_options[] = {
	{ "output", 'o', "FILE", 0, "Write the result to FILE (- is standard output)", GROUP_OWN },
	{}
};

static const struct argp_option strict_options[] = {
	{ "strict", KEY_STRICT, NULL, 0, "Exit with status 3 unless the result is exact",
	  GROUP_OWN },
	{}
};

static const struct argp_option target_options[] = {
	{ .doc = "TARGET is -- CMD..., or one of these, which a CMD then only times:",
	  .group = GROUP_TARGET },
	{ "pid", 'p', "PID[,PID...]", 0, "Running processes, and the children that they start", 0 },
	{ "descendants", KEY_DESCENDANTS, NULL, 0, "With -p: also the descendants that exist", 0 },
	{ "all-cpus", 'a', NULL, 0, "All that runs", 0 },
	{ NULL, 'C', "CPUS", 0, "All that runs on these CPUs, such as 0,2-3", 0 },
	{ "cgroup", KEY_CGROUP, "PATH", 0, "All that runs in a cgroup", 0 },
	{ .doc = "How to trace a TARGET:", .group = GROUP_CAPTURE },
	{ "event", 'e', "EVENT", 0, "As perf spells it: rtit/cyc,psb_period=3/uk", 0 },
	{ "filter", KEY_FILTER, "SPEC", 0, "Address filters: 'filter main @ ./prog'", 0 },
	{ NULL, 'm', "SIZE", 0, "Size of each trace buffer (default 32M, or what may be locked)",
	  0 },
	{ "per-thread", KEY_PER_THREAD, NULL, 0, "A buffer a thread; follow no new thread", 0 },
	{ "snapshot", KEY_SNAPSHOT, NULL, 0, "Keep only the end of the trace", 0 },
	{ "lossless", KEY_LOSSLESS, NULL, 0, "Make the target wait rather than lose trace", 0 },
	{ "backlog", KEY_BACKLOG, "SIZE", 0,
	  "Memory for trace that waits (default a quarter of what is free; 0 for none)", 0 },
	{}
};

static const struct argp_option source_options[] = {
	{ .doc = "SOURCE is a TARGET, decoded as it runs, or else:", .group = GROUP_SOURCE },
	{ "input", 'i', "FILE", 0, "A perf.data (- is standard input)", 0 },
	{ "pt", KEY_PT, "FILE", 0, "Bare packets", 0 },
	{ "raw", KEY_RAW, "FILE[:FROM-TO]:BASE", 0, "With --pt: code, and where it was", 0 },
	{ "elf", KEY_ELF, "FILE[:BASE]", 0, "With --pt: an ELF file, and where it was", 0 },
	{ "cpu-model", KEY_CPU_MODEL, "F/M/S", 0, "With --pt: family, model and stepping", 0 },
	{ "symfs", KEY_SYMFS, "DIR", 0, "Look for binaries under DIR", 0 },
	{ "jobs", 'j', "N", 0, "Decode with N threads", 0 },
	{}
};

static const struct argp_option daemon_options[] = {
	{ "capture", KEY_CAPTURE, "ID", 0, "A capture that rtitd holds", GROUP_SOURCE }, {}
};

static const struct argp_option socket_options[] = {
	{ "socket", KEY_SOCKET, "PATH", 0, "rtitd's socket (default " CLI_DEFAULT_SOCKET ")",
	  GROUP_OWN },
	{}
};

void cli__usage_error(const struct argp_state *state, const char *format, ...)
{
	struct rtit_error text;
	va_list args;

	va_start(args, format);
	vsnprintf(text.message, sizeof(text.message), format, args);
	va_end(args);
	cli__warn("%s", text.message);
	fprintf(stderr, "Try '%s --help'.\n", state->name);
	exit(argp_err_exit_status);
}

u64 cli__number(const struct argp_state *state, const char *option, const char *arg, u64 min,
		u64 max)
{
	u64 value;

	if (!parse__number(arg, &value) || value < min || value > max)
		cli__usage_error(state,
				 "%s takes a number from %" PRIu64 " to %" PRIu64 ", not '%s'",
				 option, min, max, arg);
	return value;
}

void cli__check_suffix(const struct argp_state *state, const char *suffix, const char *option)
{
	const struct cli *cli = state->input;
	const char *dot = cli->output_path ? strrchr(cli->output_path, '.') : NULL;

	if (dot && !strcasecmp(dot + 1, suffix))
		cli__warn("the name %s does not choose the format; for that, give %s",
			  cli->output_path, option);
}

/* Cut ":NUMBER" off the end of @path. A file's name may have colons of its own. */
static bool take_base(char *path, u64 *base)
{
	char *colon = strrchr(path, ':');

	if (!colon || !parse__number(colon + 1, base))
		return false;
	*colon = '\0';
	return true;
}

/* Cut ":FROM" or ":FROM-TO" off the end of the path, if it is there. */
static void take_range(struct cli_image *image)
{
	char *colon = strrchr(image->path, ':');
	char *dash = colon ? strchr(colon, '-') : NULL;
	u64 to = UINT64_MAX;

	if (dash && !parse__number(dash + 1, &to))
		return;
	if (dash)
		*dash = '\0';
	if (take_base(image->path, &image->from))
		image->to = to;
	else if (dash)
		*dash = '-';
}

static int add_image(const struct argp_state *state, const char *arg, bool elf)
{
	struct cli *cli = state->input;
	struct cli_image *image = vec_push(&cli->images);

	if (!image)
		return -ENOMEM;
	*image = (struct cli_image){ .path = strdup(arg), .to = UINT64_MAX, .elf = elf };
	if (!image->path)
		return -ENOMEM;
	image->has_base = take_base(image->path, &image->base);
	if (elf)
		return 0;
	if (!image->has_base)
		cli__usage_error(state,
				 "--raw takes FILE[:FROM-TO]:BASE, as code:0x400000, not '%s'",
				 arg);
	take_range(image);
	if (image->from >= image->to)
		cli__usage_error(state, "in --raw '%s', FROM must be below TO", arg);
	return 0;
}

static void set_cpu_model(const struct argp_state *state, const char *arg)
{
	struct cli *cli = state->input;
	char copy[64], *rest = copy;
	u64 parts[3] = {};
	bool valid = strchr(arg, '/');

	snprintf(copy, sizeof(copy), "%s", arg);
	for (size_t i = 0; valid && rest; i++)
		valid = i < ARRAY_SIZE(parts) && parse__number(strsep(&rest, "/"), &parts[i]) &&
			parts[i] <= UINT8_MAX;
	if (!valid)
		cli__usage_error(state,
				 "--cpu-model takes FAMILY/MODEL/STEPPING, as 6/94/3, not '%s'",
				 arg);
	cli->cpu = (struct cpu_model){ parts[0], parts[1], parts[2] };
}

static void set_aux_size(const struct argp_state *state, const char *arg)
{
	struct cli *cli = state->input;
	u64 *size = &cli->capture.aux_size;

	/* perf spells it "-m,SIZE". */
	if (!parse__size(arg + (arg[0] == ','), size) || *size < CAPTURE_MIN_AUX_SIZE ||
	    *size > CAPTURE_MAX_AUX_SIZE)
		cli__usage_error(state,
				 "-m takes a size from 8K to 1G, such as 512K or 4M, not '%s'",
				 arg);
}

static void set_backlog(const struct argp_state *state, const char *arg)
{
	struct cli *cli = state->input;
	u64 size;

	if (!parse__size(arg, &size) || (size && size < CAPTURE_MIN_BACKLOG))
		cli__usage_error(
			state,
			"--backlog takes a size of 64K or more, such as 256M, or 0; not '%s'", arg);
	cli->capture.backlog = size ?: CAPTURE_NO_BACKLOG;
}

/* With commas, or with the spaces and line ends of pidof and pgrep. */
static int add_pids(const struct argp_state *state, const char *arg)
{
	struct cli *cli = state->input;
	struct capture_options *capture = &cli->capture;
	char *copy = strdupa(arg), *word;
	int err = 0;

	if (!arg[strspn(arg, "," WHITE_SPACE)])
		cli__number(state, "-p", arg, 1, INT_MAX);
	while (!err && (word = strsep(&copy, "," WHITE_SPACE))) {
		s32 pid = *word ? (s32)cli__number(state, "-p", word, 1, INT_MAX) : 0;

		if (pid && capture->pid)
			err = pids__add(&cli->more_pids, pid);
		capture->pid = capture->pid ?: pid;
	}
	if (cli->more_pids.len >= CAPTURE_MAX_PIDS)
		cli__usage_error(state, "-p takes at most %d processes; use --cgroup or -a",
				 CAPTURE_MAX_PIDS);
	capture->more_pids = (struct pid_list){ cli->more_pids.items, cli->more_pids.len };
	return err;
}

static void set_once(const struct argp_state *state, const char *option, const char **field,
		     const char *arg)
{
	if (*field)
		cli__usage_error(state, "%s may be given only once", option);
	*field = arg;
}

static error_t parse_target(int key, char *arg, struct argp_state *state)
{
	static bool cpus[CAPTURE_MAX_CPUS];
	struct cli *cli = state->input;
	struct capture_options *capture = &cli->capture;

	switch (key) {
	case 'p':
		return -add_pids(state, arg);
	case KEY_DESCENDANTS:
		capture->descendants = true;
		break;
	case KEY_BACKLOG:
		set_backlog(state, arg);
		break;
	case 'a':
		cli->all_cpus = true;
		break;
	case 'C':
		if (!parse__list(arg, cpus, ARRAY_SIZE(cpus)))
			cli__usage_error(state, "-C takes a list of CPUs, as 0,2-3, not '%s'", arg);
		set_once(state, "-C", &capture->cpus, arg);
		break;
	case KEY_CGROUP:
		set_once(state, "--cgroup", &capture->cgroup, arg);
		break;
	case 'e':
		set_once(state, "-e", &capture->event, arg);
		break;
	case KEY_FILTER:
		set_once(state, "--filter (a list, with commas)", &capture->filter, arg);
		break;
	case 'm':
		set_aux_size(state, arg);
		break;
	case KEY_PER_THREAD:
		capture->per_thread = true;
		break;
	case KEY_SNAPSHOT:
		capture->snapshot = true;
		break;
	case KEY_LOSSLESS:
		capture->lossless = true;
		break;
	case ARGP_KEY_ARG:
		cli->cmd = &state->argv[state->next - 1];
		state->next = state->argc;
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static error_t parse_shared(int key, char *arg, struct argp_state *state)
{
	struct cli *cli = state->input;
	struct stat symfs;

	switch (key) {
	case 'o':
		if (!arg[0])
			cli__usage_error(state, "-o takes the name of a file");
		cli->output_path = arg;
		break;
	case 'i':
		set_once(state, "-i", &cli->input, arg);
		break;
	case KEY_PT:
		set_once(state, "--pt", &cli->pt, arg);
		break;
	case KEY_RAW:
	case KEY_ELF:
		return -add_image(state, arg, key == KEY_ELF);
	case KEY_CPU_MODEL:
		set_cpu_model(state, arg);
		break;
	case KEY_SYMFS:
		if (stat(arg, &symfs) || !S_ISDIR(symfs.st_mode))
			cli__usage_error(state, "--symfs takes a directory, and '%s' is none", arg);
		cli->symfs = arg;
		break;
	case 'j':
		cli->jobs = cli__number(state, "-j", arg, 1, MAX_JOBS);
		break;
	case KEY_CAPTURE:
		set_once(state, "--capture", &cli->capture_id, arg);
		break;
	case KEY_STRICT:
		cli->strict = true;
		break;
	case KEY_SOCKET:
		cli->socket = arg;
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static void check_target(const struct argp_state *state, const struct cli *cli)
{
	const struct capture_options *capture = &cli->capture;
	bool wide = cli->all_cpus || capture->cpus || capture->cgroup;

	if (capture->pid && wide)
		cli__usage_error(state, "give -p, or else -a, -C or --cgroup, not both");
	if (capture->descendants && !capture->pid)
		cli__usage_error(state, "--descendants goes with -p");
	if (wide && capture->per_thread)
		cli__usage_error(state, "--per-thread needs -p or a CMD as its target");
	if (wide && capture->lossless)
		cli__usage_error(state, "--lossless needs -p or a CMD as its target");
	if (capture->snapshot && capture->lossless)
		cli__usage_error(state,
				 "--snapshot overwrites old trace, so it cannot be --lossless");
}

static bool same_file(const char *a, const char *b)
{
	struct stat one, other;

	return a && b && !stat(a, &one) && !stat(b, &other) && S_ISREG(one.st_mode) &&
	       one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

/* As in "rtit profile perf.data". What follows "--" is meant as a command, whatever it is. */
static bool is_trace_as_cmd(char **cmd)
{
	struct stat file;

	return cmd && !cmd[1] && strcmp(cmd[-1], "--") != 0 && !stat(cmd[0], &file) &&
	       (S_ISDIR(file.st_mode) || !(file.st_mode & 0111));
}

static void check(const struct argp_state *state, const struct cli *cli, unsigned int takes)
{
	const struct capture_options *capture = &cli->capture;
	bool live = cli->cmd || capture->pid || cli->all_cpus || capture->cpus || capture->cgroup;
	int sources = live + !!cli->input + !!cli->pt + !!cli->capture_id;

	if (!sources && takes & CLI_SOURCE)
		cli__usage_error(state, "name what to decode: -- CMD, -p PID, -a, or -i perf.data");
	if (!sources && takes & CLI_TARGET)
		cli__usage_error(state, "name what to trace: -- CMD, -p PID, -a, -C or --cgroup");
	if (sources > 1 && cli->cmd)
		cli__usage_error(state, "'%s' would be a command to trace, but there is a source",
				 cli->cmd[0]);
	if (sources > 1)
		cli__usage_error(state, "give only one source: a target, -i, --pt or --capture");
	if (takes & CLI_SOURCE && is_trace_as_cmd(cli->cmd))
		cli__usage_error(state, "'%s' is not a program; put -i before a trace's name",
				 cli->cmd[0]);
	if (!cli->pt && (cli->images.len || cli->cpu.family))
		cli__usage_error(state, "--raw, --elf and --cpu-model go with --pt");
	if (!live &&
	    (capture->event || capture->filter || capture->aux_size || capture->per_thread ||
	     capture->snapshot || capture->lossless || capture->backlog))
		cli__usage_error(
			state,
			"-e, --filter, -m, --per-thread, --snapshot, --lossless and --backlog say how to trace a target, and there is none");
	if (same_file(cli->output_path, cli->input ?: cli->pt))
		cli__usage_error(state, "-o %s would replace the trace; name another file",
				 cli->output_path);
	check_target(state, cli);
}

static const struct command *current;
static size_t current_children;

static error_t parse_command(int key, char *arg, struct argp_state *state)
{
	if (key == ARGP_KEY_INIT)
		for (size_t i = 0; i < current_children; i++)
			state->child_inputs[i] = state->input;
	if (key == ARGP_KEY_END)
		check(state, state->input, current->takes);
	return current->parse ? current->parse(key, arg, state) : ARGP_ERR_UNKNOWN;
}

/* The command's parser has heard of arguments and of the end already. */
static error_t parse_more(int key, char *arg, struct argp_state *state)
{
	if (key < CLI_KEY_OWN || key >= CLI_KEY_SHARED)
		return ARGP_ERR_UNKNOWN;
	return current->parse(key, arg, state);
}

void cli__parse(struct cli *cli, const struct command *command, int argc, char **argv)
{
	static const struct {
		unsigned int takes;
		struct argp argp;
	} groups[] = {
		{ CLI_OUTPUT, { .options = output_options, .parser = parse_shared } },
		{ CLI_STRICT | CLI_SOURCE, { .options = strict_options, .parser = parse_shared } },
		{ CLI_SOCKET | CLI_DAEMON, { .options = socket_options, .parser = parse_shared } },
		{ CLI_TARGET | CLI_SOURCE, { .options = target_options, .parser = parse_target } },
		{ CLI_SOURCE, { .options = source_options, .parser = parse_shared } },
		{ CLI_DAEMON, { .options = daemon_options, .parser = parse_shared } },
	};
	static char name[64], doc[2048];
	struct argp_child children[ARRAY_SIZE(groups) + 2] = {};
	const struct argp more = { .options = command->more_options, .parser = parse_more };
	struct argp argp = {
		.options = command->options,
		.parser = parse_command,
		.args_doc = command->usage,
		.doc = doc,
		.children = children,
	};

	current = command;
	for (size_t i = 0; i < ARRAY_SIZE(groups); i++)
		if (command->takes & groups[i].takes)
			children[current_children++].argp = &groups[i].argp;
	if (command->more_options)
		children[current_children++].argp = &more;
	snprintf(doc, sizeof(doc), "%s.\vExamples:\n%s", command->summary, command->example);
	snprintf(name, sizeof(name), "rtit %s", command->name);
	argv[0] = name;
	*cli = (struct cli){ .socket = CLI_DEFAULT_SOCKET };
	if (argp_parse(&argp, argc, argv, ARGP_IN_ORDER, NULL, cli)) {
		cli__warn("out of memory");
		exit(EXIT_FAILURE);
	}
}

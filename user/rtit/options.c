// SPDX-License-Identifier: GPL-2.0
/* The options that subcommands share: the target, the source, the output and --socket. */
#include <inttypes.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>
#include "options/defaults.h"
#include "options/time_option.h"
#include "rtit/narrowing_options.h"
#include "rtit/raw_options.h"
#include "util/parse.h"

#define MAX_JOBS	    1024
#define MAX_SETTING_OPTIONS 48

enum {
	KEY_STRICT = CLI_KEY_SHARED,
	KEY_FORMAT,
	KEY_JSON,
	KEY_PT,
	KEY_RAW,
	KEY_ELF,
	KEY_CPU_MODEL,
	KEY_SYMFS,
	KEY_CAPTURE,
	KEY_TRIGGERED,
	KEY_SOCKET,
	KEY_SETTINGS, /* plus an index in capture_settings[] */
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

static char format_help[160];

static const struct argp_option format_options[] = {
	{ "format", KEY_FORMAT, "F", 0, format_help, GROUP_OWN },
	{ "json", KEY_JSON, NULL, 0, "The same as --format json", GROUP_OWN },
	{}
};

static const struct argp_option source_options[] = {
	{ .doc = "SOURCE is a TARGET, decoded as it runs, or else:", .group = GROUP_SOURCE },
	{ "input", 'i', "FILE", 0, "A perf.data or an archive (- is standard input)", 0 },
	{ "pt", KEY_PT, "FILE", 0, "Bare packets", 0 },
	{ "raw", KEY_RAW, "FILE[:FROM-TO]:BASE", 0, "With --pt: code, and where it was", 0 },
	{ "elf", KEY_ELF, "FILE[:BASE]", 0, "With --pt: an ELF file, and where it was", 0 },
	{ "cpu-model", KEY_CPU_MODEL, "F/M/S", 0, "With --pt: family, model and stepping", 0 },
	{}
};

static const struct argp_option decoding_options[] = {
	{ "symfs", KEY_SYMFS, "DIR", 0, "Look for binaries under DIR", GROUP_SOURCE },
	{ "jobs", 'j', "N", 0, "Decode with N threads", GROUP_SOURCE },
	{}
};

static const struct argp_option recording_options[] = {
	{ "input", 'i', "FILE", 0, "A perf.data or an archive", GROUP_SOURCE },
	{ "symfs", KEY_SYMFS, "DIR", 0, "Look for binaries under DIR", GROUP_SOURCE },
	{}
};

static const struct argp_option daemon_options[] = {
	{ "capture", KEY_CAPTURE, "ID", 0, "A capture that rtitd holds", GROUP_SOURCE },
	{ "triggered", KEY_TRIGGERED, NULL, 0,
	  "With --capture: the last snapshot that one of its triggers took", GROUP_SOURCE },
	{}
};

static const struct argp_option socket_options[] = {
	{ "socket", KEY_SOCKET, "PATH", 0, "rtitd's socket (default " DEFAULT_SOCKET ")",
	  GROUP_OWN },
	{}
};

static const struct command *current;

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

void cli__time_range(const struct argp_state *state, const char *text, struct time_range *range)
{
	static struct time_ranges ranges;
	const struct time_range *last;
	struct rtit_error error;

	if (time_option__parse(&ranges, text, &error))
		cli__usage_error(state, "--time: %s", error.message);
	if (ranges.len > 1)
		cli__warn("%s shows one range of --time, so the last FROM and TO are used",
			  current->name);
	last = &ranges.items[ranges.len - 1];
	if (last->from.ns || last->from.relative)
		range->from = last->from;
	if (last->to.ns != TIME_NEVER)
		range->to = last->to;
}

const char *cli__text_or_json(size_t index)
{
	static const char *const names[] = { "text", "json", NULL };

	return names[index];
}

static bool find_format(const char *name, size_t *index)
{
	for (*index = 0; current->format(*index); ++*index)
		if (!strcasecmp(name, current->format(*index)))
			return true;
	return false;
}

static void describe_formats(void)
{
	char *at = format_help + sprintf(format_help, "%s (the default)", current->format(0));

	for (size_t i = 1; current->format(i); i++)
		at += sprintf(at, "%s%s", current->format(i + 1) ? ", " : " or ",
			      current->format(i));
}

static void set_once(const struct argp_state *state, const char *option, const char **field,
		     const char *arg)
{
	if (*field)
		cli__usage_error(state, "%s may be given only once", option);
	*field = arg;
}

bool cli__has_target(const struct cli *cli)
{
	return capture_settings__first_set(cli->settings, IN_CLI_TARGET);
}

static int key_of(const struct setting *setting)
{
	return setting->letter ?: KEY_SETTINGS + (int)(setting - capture_settings);
}

static error_t parse_setting(int key, char *arg, struct argp_state *state)
{
	const struct setting *setting = capture_settings;
	struct cli *cli = state->input;

	if (key == ARGP_KEY_ARG) {
		cli->cmd = &state->argv[state->next - 1];
		state->next = state->argc;
		return 0;
	}
	while (setting->name && key_of(setting) != key)
		setting++;
	if (!setting->name)
		return ARGP_ERR_UNKNOWN;
	if (setting__parse(setting,
			   arg			    ?:
				   setting->negated ? "no" :
						      "yes",
			   IN_CLI, cli->settings, &cli->error))
		cli__usage_error(state, "%s", cli->error.message);
	return 0;
}

/* script has a --pid of its own, so there the target's is only -p. */
static const char *long_name_of(const struct setting *setting)
{
	for (const struct argp_option *own = current->options; own && own->name; own++)
		if (setting->option && !strcmp(own->name, setting->option))
			return NULL;
	return setting->option;
}

static struct argp_option *add_settings(struct argp_option *next, unsigned int scope, int group)
{
	for (const struct setting *setting = capture_settings; setting->name; setting++)
		if (setting->scope & scope)
			*next++ = (struct argp_option){ long_name_of(setting), key_of(setting),
							setting->argument,     0,
							setting->help,	       group };
	return next;
}

static void list_settings(struct argp_option *next)
{
	next = add_settings(next, current->settings, GROUP_OWN);
	*next++ = (struct argp_option){
		.doc = "TARGET is -- CMD..., or one of these, traced for as long as a CMD runs:",
		.group = GROUP_TARGET,
	};
	next = add_settings(next, IN_CLI_TARGET, GROUP_TARGET);
	*next++ = (struct argp_option){ .doc = "How to trace a TARGET:", .group = GROUP_CAPTURE };
	add_settings(next, IN_CLI_TRACING, GROUP_CAPTURE);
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
		return -raw_options__add_image(state, arg, key == KEY_ELF);
	case KEY_CPU_MODEL:
		raw_options__set_cpu_model(state, arg);
		break;
	case KEY_SYMFS:
		if (stat(arg, &symfs) || !S_ISDIR(symfs.st_mode))
			cli__usage_error(state, "--symfs takes a directory, and '%s' is not one",
					 arg);
		cli->symfs = arg;
		break;
	case 'j':
		cli->jobs = cli__number(state, "-j", arg, 1, MAX_JOBS);
		break;
	case KEY_CAPTURE:
		set_once(state, "--capture", &cli->capture_id, arg);
		break;
	case KEY_FORMAT:
	case KEY_JSON:
		if (!find_format(arg ? parse__trim(arg) : "json", &cli->format))
			cli__usage_error(state, "--format: '%s' is not one of %s", arg,
					 format_help);
		break;
	case KEY_TRIGGERED:
		cli->triggered = true;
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

	return !cmd[1] && strcmp(cmd[-1], "--") != 0 && !stat(cmd[0], &file) &&
	       (S_ISDIR(file.st_mode) || !(file.st_mode & 0111));
}

static void check(const struct argp_state *state, const struct cli *cli, unsigned int takes)
{
	const struct setting *how = capture_settings__first_set(cli->settings, IN_CLI_TRACING);
	bool live = cli->cmd || cli__has_target(cli);
	int sources = live + !!cli->input + !!cli->pt + !!cli->capture_id;

	if (!sources && takes & CLI_SOURCE)
		cli__usage_error(state, "name what to decode: -- CMD, -p PID, -a, or -i perf.data");
	if (!sources && takes & CLI_RECORDING)
		cli__usage_error(state, "name a recording with -i");
	if (cli->triggered && !cli->capture_id)
		cli__usage_error(state, "--triggered goes with --capture");
	if (!sources && takes & CLI_TARGET)
		cli__usage_error(state, "name what to trace: -- CMD, -p PID, -a, -C or --cgroup");
	if (sources > 1 && cli->cmd)
		cli__usage_error(state, "'%s' would be a command to trace, but there is a source",
				 cli->cmd[0]);
	if (sources > 1)
		cli__usage_error(state, "give only one source: a target, -i, --pt or --capture");
	if (takes & CLI_SOURCE && cli->cmd && is_trace_as_cmd(cli->cmd))
		cli__usage_error(state, "'%s' is not a program; put -i before a trace's name",
				 cli->cmd[0]);
	if (!cli->pt && (cli->images.len || cli->cpu.family))
		cli__usage_error(state, "--raw, --elf and --cpu-model go with --pt");
	if (!live && how)
		cli__usage_error(state, "%s says how to trace a target, and there is none",
				 setting__spell(how, IN_CLI).text);
	if (same_file(cli->output_path, cli->input ?: cli->pt))
		cli__usage_error(state, "-o %s would replace the trace; name another file",
				 cli->output_path);
}

static void warn_of_ignored(const struct cli *cli, unsigned int takes)
{
	const char *dot = cli->output_path ? strrchr(cli->output_path, '.') : NULL;
	size_t named;

	if (dot && current->format && !cli->format && find_format(dot + 1, &named) && named)
		cli__warn("the name %s does not choose the format; for that, give --format %s",
			  cli->output_path, current->format(named));
	if (cli->socket && (takes & CLI_DAEMON) && !cli->capture_id)
		cli__warn("--socket has no effect without --capture");
	if ((takes & CLI_NO_CODE) && (cli->symfs || cli->images.len || cli->jobs > 1))
		cli__warn("%s decodes only packets, so --symfs, --raw, --elf and -j have no effect",
			  current->name);
}

static void finish_parsing(const struct argp_state *state, struct cli *cli)
{
	if (capture_config__new(&cli->config, cli->settings, IN_CLI, NULL, &cli->error))
		cli__usage_error(state, "%s", cli->error.message);
	cli->capture = cli->config->options;
	check(state, cli, current->takes);
	warn_of_ignored(cli, current->takes);
	cli->socket = cli->socket ?: DEFAULT_SOCKET;
}

static size_t current_children;

/* At ARGP_KEY_END, the command's parser may still change @cli->settings. */
static error_t parse_command(int key, char *arg, struct argp_state *state)
{
	error_t result = current->parse ? current->parse(key, arg, state) : ARGP_ERR_UNKNOWN;

	if (key == ARGP_KEY_INIT)
		for (size_t i = 0; i < current_children; i++)
			state->child_inputs[i] = state->input;
	if (key == ARGP_KEY_END)
		finish_parsing(state, state->input);
	return result;
}

void cli__parse(struct cli *cli, const struct command *command, int argc, char **argv)
{
	static struct argp_option setting_options[MAX_SETTING_OPTIONS];
	static const struct {
		unsigned int takes;
		struct argp argp;
	} groups[] = {
		{ CLI_OUTPUT, { .options = output_options, .parser = parse_shared } },
		{ CLI_STRICT | CLI_SOURCE, { .options = strict_options, .parser = parse_shared } },
		{ CLI_SOCKET | CLI_DAEMON, { .options = socket_options, .parser = parse_shared } },
		{ CLI_TARGET | CLI_SOURCE,
		  { .options = setting_options, .parser = parse_setting } },
		{ CLI_SOURCE, { .options = source_options, .parser = parse_shared } },
		{ CLI_DECODING | CLI_SOURCE,
		  { .options = decoding_options, .parser = parse_shared } },
		{ CLI_RECORDING, { .options = recording_options, .parser = parse_shared } },
		{ CLI_DAEMON, { .options = daemon_options, .parser = parse_shared } },
	};
	static char name[64], doc[2048];
	struct argp_child children[ARRAY_SIZE(groups) + 3] = {};
	const struct argp formats = { .options = format_options, .parser = parse_shared };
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
	if (command->takes & CLI_NARROWING)
		children[current_children++].argp = &narrowing_argp;
	if (command->format) {
		describe_formats();
		children[current_children++].argp = &formats;
	}
	list_settings(setting_options);
	snprintf(doc, sizeof(doc), "%s.\vExamples:\n%s", command->summary, command->example);
	snprintf(name, sizeof(name), "rtit %s", command->name);
	argv[0] = name;
	*cli = (struct cli){ .settings = json_object() };
	if (!cli->settings || argp_parse(&argp, argc, argv, ARGP_IN_ORDER, NULL, cli)) {
		cli__warn("out of memory");
		exit(EXIT_FAILURE);
	}
}

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What subcommands share. Each is a struct command in main.c's table. main() parses the options
 * that it takes, calls its run(), and then puts the result in place, closes the source, waits for
 * CMD, prints any error and chooses the exit status. So a whole subcommand can be:
 *
 *	static int run(struct cli *cli)
 *	{
 *		return cli__open_source(cli) ?: cli__start_cmd(cli) ?: count(cli);
 *	}
 */
#ifndef RTIT_CLI_H
#define RTIT_CLI_H

#include <argp.h>
#include <stdio.h>
#include "options/capture_config.h"
#include "rtit/output.h"
#include "rtit/workload.h"
#include "session/session.h"
#include "util/time_range.h"

/* A subcommand's keys for options with no letter start here, and stay below CLI_KEY_SHARED. */
#define CLI_KEY_OWN	  0x100
#define CLI_KEY_SHARED	  0x200
#define CLI_KEY_NARROWING 0x300

/* The work was done, and failed --strict or --fail-above. */
#define CLI_STATUS_FAILED_CHECK 3

enum cli_takes {
	CLI_OUTPUT = 1, /* -o */
	CLI_TARGET = 2, /* TARGET and CAPTURE OPTIONS */
	CLI_SOURCE = 4, /* the same, or any other SOURCE; -j and --symfs */
	CLI_SOCKET = 8, /* --socket */
	CLI_DAEMON =
		16, /* --capture ID is a SOURCE too, for run() to handle; --triggered, --socket */
	CLI_STRICT = 32, /* --strict, which CLI_SOURCE implies */
	CLI_NO_CODE = 64, /* it reads no binaries, so --symfs, --raw and --elf have no effect */
	CLI_RECORDING = 128, /* only -i and --symfs */
	CLI_NARROWING = 256, /* --time, --tid, --function, --object and --percent-limit */
	CLI_DECODING = 512, /* -j and --symfs, which CLI_SOURCE implies */
};

/* One --raw or --elf. */
struct cli_image {
	char *path;
	u64 from;
	u64 to;
	u64 base;
	bool has_base;
	bool elf;
};

struct cli {
	/* The command line. */
	json_t *settings; /* of capture_settings[] */
	struct capture_config *config; /* the same, once all options are parsed */
	struct capture_options capture; /* from @config; a subcommand may add to it */
	char **cmd; /* -- CMD, or NULL */
	const char *input; /* -i */
	const char *pt; /* --pt */

	VEC(struct cli_image) images;
	struct cpu_model cpu;
	const char *capture_id; /* --capture, or NULL */
	bool triggered; /* --triggered */
	const char *socket; /* never NULL */
	const char *symfs;
	const char *output_path; /* -o, or NULL */
	size_t format; /* the index of --format among the subcommand's formats */
	unsigned int jobs; /* -j, or 0 */
	bool strict;
	struct narrowing narrowing;
	double percent_limit;

	struct rtit_error error; /* why run() failed */
	bool exact; /* run() sets it if its result is */
	struct session session; /* it has its source after cli__open_source() */
	FILE *out; /* where the result goes, after cli__open_output() */

	struct output output;
	struct workload workload;
	bool trace_to_stdout; /* CMD's output must keep out of it, though there is no @out */
	int status; /* from run(): that of a program that it has run itself, or of a check */
	int exec_status; /* 126 or 127 if CMD could not be run */
};

struct command {
	const char *name;
	const char *summary; /* one line */
	const char *usage; /* what follows the options, such as "SOURCE"; may be NULL */
	const char *example; /* command lines, each indented by two spaces */
	unsigned int takes; /* of enum cli_takes */
	unsigned int settings; /* more groups of capture_settings[], of enum setting_scope */
	/* For --format and --json: the name of each format, the default first, and then NULL. */
	const char *(*format)(size_t index);
	/* Its own options and arguments, as argp has them; state->input is the struct cli. */
	const struct argp_option *options;
	argp_parser_t parse;
	/* Return 0, or a negative errno with @cli->error filled in. */
	int (*run)(struct cli *cli);
};

/* Set @cli->out. A file named by -o is replaced only if run() succeeds. */
int cli__open_output(struct cli *cli);

/* Open the output and then the source. From then on Ctrl-C, SIGTERM and the end of CMD stop it. */
int cli__open_source(struct cli *cli);

/* Close the source, so that another can be opened. Returns whether all of it was read. */
bool cli__close_source(struct cli *cli);

/*
 * Both do nothing without a CMD. The first, which cli__open_source() calls, forks CMD and, if that
 * is the target, adds it to @cli->capture. The second lets it call exec.
 */
int cli__fork_cmd(struct cli *cli);
int cli__start_cmd(struct cli *cli);

/* These are called in a signal handler. */
struct cli_stopper {
	void (*stop)(void *context);
	/* For what has a backlog to work off after it has stopped; else NULL. */
	void (*abandon)(void *context);
	bool (*has_long_ended)(void *context);
};

/* Have Ctrl-C, SIGTERM, SIGHUP and the end of CMD stop, and a further Ctrl-C abandon. */
void cli__on_stop(struct cli *cli, const struct cli_stopper *stopper, void *context);

/* Add the files of a recording to the user's build-ID cache, or warn that it cannot be done. */
void cli__cache_files(struct pins *pins, const struct recording_id *recording);

/* Say that -p has left out @count descendants, if it has. */
void cli__warn_left_out(size_t count);

/* Whether one of those signals has come, as opposed to the end of CMD. */
bool cli__interrupted(void);

/* Print "rtit: ..." on standard error, safe for a terminal. */
__printf(1, 2) void cli__warn(const char *format, ...);

/* For parsers: report wrong usage and exit with status 2. */
__printf(2, 3) _Noreturn void cli__usage_error(const struct argp_state *state, const char *format,
					       ...);

/* For parsers: @arg of @option as a number from @min to @max, or else a usage error. */
u64 cli__number(const struct argp_state *state, const char *option, const char *arg, u64 min,
		u64 max);

/* For parsers: narrow @range by a value of --time. */
void cli__time_range(const struct argp_state *state, const char *text, struct time_range *range);

/* Whether -p, -a, -C or --cgroup was given. */
bool cli__has_target(const struct cli *cli);

/* For a command's @format. */
const char *cli__text_or_json(size_t index);

/* Fails if a result in the binary format @name would go to a terminal. */
int cli__check_binary(struct cli *cli, const char *name);

/* For main(). */
void cli__parse(struct cli *cli, const struct command *command, int argc, char **argv);
int cli__finish(struct cli *cli, int result);

#endif

// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include "rtit/cli.h"
#include "rtit/commands.h"
#include "util/version.h"

#define STATUS_USAGE 2

/* In the order that --help lists them. */
static const struct command *const commands[] = {
	&caps_command,	&record_command,  &stat_command,     &profile_command, &annotate_command,
	&diff_command,	&script_command,  &timeline_command, &catch_command,   &history_command,
	&debug_command, &archive_command, &top_command,	     &dump_command,    &start_command,
	&list_command,	&stop_command,	  &doctor_command,
};

static void print_help(FILE *out)
{
	fputs("Usage: rtit COMMAND [OPTION...]\n"
	      "  or:  rtit --version\n"
	      "Trace programs with Intel Processor Trace, and decode the trace as it is made.\n\n",
	      out);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(out, "  %-9s %s\n", commands[i]->name, commands[i]->summary);
	fputs("\n'rtit COMMAND --help' has its options and examples.\n\n"
	      "Exit status: 0 done, 1 could not be done, 2 wrong usage, 3 done but failed --strict\n"
	      "or --fail-above. With -- CMD it is CMD's own, or 125 if rtit failed, 126 if CMD\n"
	      "could not be run, 127 if it was not found.\n",
	      out);
}

static const struct command *find_command(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (!strcasecmp(name, commands[i]->name))
			return commands[i];
	return NULL;
}

static bool asks_for_help(const char *arg)
{
	return !strcmp(arg, "--help") || !strcmp(arg, "-h") || !strcmp(arg, "help");
}

static bool asks_for_version(const char *arg)
{
	return !strcmp(arg, "--version") || !strcmp(arg, "-V") || !strcmp(arg, "version");
}

int main(int argc, char **argv)
{
	const struct command *command;
	static struct cli cli;

	argp_err_exit_status = STATUS_USAGE;
	if (argc < 2) {
		print_help(stderr);
		return STATUS_USAGE;
	}
	if (asks_for_version(argv[1])) {
		puts("rtit " RTIT_RELEASE);
		return EXIT_SUCCESS;
	}
	if (asks_for_help(argv[1])) {
		if (argc == 2) {
			print_help(stdout);
			return EXIT_SUCCESS;
		}
		argv[1] = argv[2];
		argv[2] = "--help";
	} else if (argc == 3 && !strcmp(argv[2], "-h")) {
		argv[2] = "--help";
	}
	command = find_command(argv[1]);
	if (!command) {
		cli__warn("'%s' is not a command; 'rtit --help' lists them", argv[1]);
		return STATUS_USAGE;
	}
	cli__parse(&cli, command, argc - 1, argv + 1);
	return cli__finish(&cli, command->run(&cli));
}

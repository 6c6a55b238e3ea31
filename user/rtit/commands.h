/* SPDX-License-Identifier: GPL-2.0 */
/* Each subcommand is defined in the file of its name, and listed in main.c. */
#ifndef RTIT_COMMANDS_H
#define RTIT_COMMANDS_H

#include "rtit/cli.h"

extern const struct command annotate_command;
extern const struct command archive_command;
extern const struct command caps_command;
extern const struct command debug_command;
extern const struct command diff_command;
extern const struct command history_command;
extern const struct command record_command;
extern const struct command doctor_command;
extern const struct command catch_command;
extern const struct command dump_command;
extern const struct command list_command;
extern const struct command profile_command;
extern const struct command start_command;
extern const struct command script_command;
extern const struct command stat_command;
extern const struct command stop_command;
extern const struct command timeline_command;
extern const struct command top_command;

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* The options that narrow a profile, for each subcommand that takes CLI_NARROWING. */
#ifndef RTIT_NARROWING_OPTIONS_H
#define RTIT_NARROWING_OPTIONS_H

#include "rtit/cli.h"

extern const struct argp narrowing_argp;

/* For parsers: add to *@flags what @arg, a value of --sort, asks for. It is within @allowed. */
void narrowing_options__sort(const struct argp_state *state, char *arg, unsigned int allowed,
			     unsigned int *flags);

/*
 * Whether each name has chosen something of @profile, and something is left. If not, it warns.
 * @input, unless NULL, names the profile.
 */
bool narrowing_options__check(const struct cli *cli, const struct profile *profile,
			      const char *input);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* The arguments of --raw, --elf and --cpu-model, which describe bare packets. */
#ifndef RTIT_RAW_OPTIONS_H
#define RTIT_RAW_OPTIONS_H

#include "rtit/cli.h"

/* A bad argument is a usage error. The first returns 0 or -ENOMEM. */
int raw_options__add_image(const struct argp_state *state, const char *arg, bool elf);
void raw_options__set_cpu_model(const struct argp_state *state, const char *arg);

#endif

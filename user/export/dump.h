/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RTIT_EXPORT_DUMP_H
#define RTIT_EXPORT_DUMP_H

#include <stdio.h>
#include "source/source.h"

/* Print every packet of @source, one a line, as perf script -D does. */
int dump__print(FILE *out, struct source *source, bool *exact, struct rtit_error *error);

#endif

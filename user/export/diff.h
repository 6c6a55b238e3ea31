/* SPDX-License-Identifier: GPL-2.0 */
/* The formats of rtit diff. The flags of the sides say which lists are shown. */
#ifndef RTIT_EXPORT_DIFF_H
#define RTIT_EXPORT_DIFF_H

#include "export/format.h"
#include "profile/diff.h"

/* These return 0 or -ENOMEM. Errors in writing are left in @out. @names are those of the inputs. */
int diff__print(FILE *out, const struct diff *diff, const char *const names[NR_SIDES]);
int diff__print_json(FILE *out, const struct diff *diff, const char *const names[NR_SIDES]);
int diff__print_svg(FILE *out, const struct diff *diff, const char *const names[NR_SIDES]);

/* A line for each thing that makes either side incomplete. */
void diff__warnings(FILE *out, const char *prefix, const struct diff *diff);

/* As "+1,234", as "-1.25 ms", and as "+0.50%". */
struct short_text text__change(u64 old, u64 new);
struct short_text text__change_of_time(u64 old, u64 new);
struct short_text text__change_in_percent(u64 old, u64 new);

#endif

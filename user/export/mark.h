/* SPDX-License-Identifier: GPL-2.0 */
/* The trigger of a snapshot, in words. */
#ifndef RTIT_EXPORT_MARK_H
#define RTIT_EXPORT_MARK_H

#include "perfdata/mark.h"

#define MARK_SUMMARY_SIZE (MARK_TEXT_SIZE + 128)

/* What happened, as "handle took 21.3 ms". It may hold any bytes that a symbol's name may. */
void mark__summarise(const struct trigger_mark *mark, char summary[MARK_SUMMARY_SIZE]);

#endif

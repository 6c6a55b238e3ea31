/* SPDX-License-Identifier: GPL-2.0 */
/* perf script's words for flags, events and errors. Scripts match them, so they are kept. */
#ifndef RTIT_EXPORT_SCRIPT_EVENT_H
#define RTIT_EXPORT_SCRIPT_EVENT_H

#include "analysis/itrace.h"
#include "export/text_buffer.h"

const char *script__event_name(enum event_kind kind);
void script__print_flags(struct text_buffer *buffer, unsigned int flags);
/* The field "synth" of an ITRACE_EVENT. */
void script__print_event(struct text_buffer *buffer, const struct itrace_sample *sample);
/* The whole line of an EVENT_ERROR. */
void script__print_error(struct text_buffer *buffer, const struct itrace_sample *sample);

#endif

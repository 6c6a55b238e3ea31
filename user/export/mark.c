// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include "export/format.h"
#include "export/mark.h"

static const char *signal_cause(const struct trigger_mark *mark)
{
	static const struct {
		int signal;
		int code;
		const char *text;
	} causes[] = {
		{ SIGSEGV, SEGV_MAPERR, "nothing is mapped at" },
		{ SIGSEGV, SEGV_ACCERR, "no permission for" },
		{ SIGBUS, BUS_ADRALN, "misaligned address" },
		{ SIGBUS, BUS_ADRERR, "no memory or file behind" },
		{ SIGFPE, FPE_INTDIV, "division by zero, or overflow, at" },
		{ SIGILL, ILL_ILLOPN, "invalid instruction at" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(causes); i++)
		if (causes[i].signal == mark->signal && causes[i].code == mark->code)
			return causes[i].text;
	return "address";
}

static void summarise_signal(const struct trigger_mark *mark, char *summary)
{
	size_t size = sprintf(summary, "SIG%s", sigabbrev_np(mark->signal) ?: "?");

	if (mark->code <= 0)
		sprintf(summary + size, " (sent by a program)");
	else if (mark->code != SI_KERNEL)
		sprintf(summary + size, " (%s 0x%" PRIx64 ")", signal_cause(mark), mark->address);
	else if (mark->signal == SIGSEGV)
		sprintf(summary + size,
			" (general protection fault, as for an impossible address)");
}

void mark__summarise(const struct trigger_mark *mark, char summary[MARK_SUMMARY_SIZE])
{
	if (mark->kind == TRIGGER_CALL)
		snprintf(summary, MARK_SUMMARY_SIZE, "%s was called", mark->text);
	else if (mark->kind == TRIGGER_SLOW)
		snprintf(summary, MARK_SUMMARY_SIZE, "%s took %s", mark->text,
			 text__duration(mark->time - mark->start).text);
	else if (mark->kind == TRIGGER_STUCK)
		snprintf(summary, MARK_SUMMARY_SIZE, "%s has been running for %s%s", mark->text,
			 mark->flags & MARK_BEGAN_EARLIER ? "at least " : "",
			 text__duration(mark->time - mark->start).text);
	else if (mark->kind == TRIGGER_USDT)
		snprintf(summary, MARK_SUMMARY_SIZE, "%s was reached", mark->text);
	else if (mark->kind == TRIGGER_CRASH)
		summarise_signal(mark, summary);
	else
		snprintf(summary, MARK_SUMMARY_SIZE, "Snapshot on demand");
}

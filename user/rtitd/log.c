// SPDX-License-Identifier: GPL-2.0
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include "util/escape.h"
#include "rtitd/log.h"

/* systemd names the stream, because a child may inherit the variable and not the stream. */
static bool to_journal(void)
{
	const char *stream = getenv("JOURNAL_STREAM");
	struct stat status;
	char ours[48];

	if (!stream || fstat(fileno(stderr), &status))
		return false;
	snprintf(ours, sizeof(ours), "%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
	return !strcmp(stream, ours);
}

void log__line(int priority, const char *format, ...)
{
	char *text, *safe = NULL;
	va_list args;

	va_start(args, format);
	if (vasprintf(&text, format, args) >= 0) {
		safe = escape__terminal(text);
		free(text);
	}
	va_end(args);
	if (to_journal())
		fprintf(stderr, "<%d>%s\n", priority, safe ?: "out of memory");
	else
		fprintf(stderr, "rtitd: %s\n", safe ?: "out of memory");
	free(safe);
}

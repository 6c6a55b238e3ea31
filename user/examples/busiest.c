// SPDX-License-Identifier: GPL-2.0
/* Print the five busiest functions of a perf.data. Build with: cc busiest.c -lrtit */
#include <inttypes.h>
#include <stdio.h>
#include <rtit.h>

static int print(const struct rtit_function *function, void *context)
{
	int *left = context;

	printf("%12" PRIu64 " instructions %10" PRIu64 " calls  ", function->self_instructions,
	       function->calls);
	/* A name is whatever bytes the traced program chose. */
	for (const char *c = function->name; *c; c++)
		putchar(*c < ' ' || *c > '~' ? '?' : *c);
	putchar('\n');
	return --*left == 0;
}

int main(int argc, char **argv)
{
	struct rtit_totals totals = { .size = sizeof(totals) };
	struct rtit_source *source;
	struct rtit_error error;
	int left = 5;
	int err = rtit_source__open_file(&source, argc > 1 ? argv[1] : "perf.data", NULL, &error);

	if (!err)
		err = rtit_source__profile(source, print, &left, &totals, &error);
	rtit_source__close(source);
	if (err < 0) {
		fprintf(stderr, "busiest: %s\n", error.message);
		return 1;
	}
	printf("%12" PRIu64 " instructions in all\n", totals.instructions);
	if (!totals.exact)
		puts("Some of the trace is missing from these counts.");
	return 0;
}

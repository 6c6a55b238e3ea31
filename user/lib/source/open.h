/* SPDX-License-Identifier: GPL-2.0 */
/* Sources of stored trace; source/live.h has the other kind. @symfs is as in machine_options. */
#ifndef RTIT_SOURCE_OPEN_H
#define RTIT_SOURCE_OPEN_H

#include <sys/uio.h>
#include "source/source.h"

/* A perf.data in file, pipe or directory form, or an archive; "-" is standard input. */
int source__open_file(struct source **source, const char *path, const char *symfs,
		      struct rtit_error *error);

/*
 * The descriptor of the perf.data that @source reads, which it still owns; -1 if that is no file.
 */
int source__data_fd(const struct source *source);

/* Embed this. */
struct span_filter {
	/*
	 * Called for each span in turn. Narrows [*@from, *@to), which is all of it, to what is
	 * wanted.
	 */
	void (*narrow)(struct span_filter *filter, const struct span *span, size_t *from,
		       size_t *to);
};

/* For a source that has a data_fd, before its first round. What is left out is no gap. */
void source__filter(struct source *source, struct span_filter *filter);

/* A file of bare packets. Supply the code with machine__add_raw() and machine__add_elf(). */
int source__open_raw(struct source **source, const char *path, const struct cpu_model *cpu,
		     const char *symfs, struct rtit_error *error);

/* Bare packets in the caller's memory, at first none. Its code is supplied in the same way. */
int source__open_memory(struct source **source, const struct cpu_model *cpu, const char *symfs,
			struct rtit_error *error);
/* Start such a source again, with the bytes of @parts. They are not copied. */
int source__set_trace(struct source *source, const struct iovec *parts, size_t count,
		      struct rtit_error *error);

#endif

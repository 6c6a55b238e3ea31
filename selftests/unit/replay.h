/* SPDX-License-Identifier: GPL-2.0 */
/* A source of trace that a test has in memory. A failure to set one up aborts the test. */
#ifndef RTIT_UNIT_REPLAY_H
#define RTIT_UNIT_REPLAY_H

#include "source/source.h"
#include "spell.h"

/* Where code is mapped, unless a test says otherwise. */
#define CODE_BASE 0x1000

struct source *replay__new(const struct trace_config *config);

/* Map @code at @base in every address space. */
void replay__map(struct source *source, const struct bytes *code, u64 base);

/*
 * Add @trace, which must outlive the source, to the stream that @like names, with its flags. With
 * a @seed, it is cut into many spans at random bytes, and handed over in several rounds.
 */
void replay__add(struct source *source, const struct span *like, const struct bytes *trace,
		 unsigned int seed);

/* All three, for one stream with no thread. */
struct source *replay__simple(const struct trace_config *config, const struct bytes *code,
			      const struct bytes *trace, unsigned int seed);

/*
 * The same trace on each of @nr_cpus CPUs, where a TSC tick is a nanosecond. With a @seed, each CPU
 * switches between three threads at random times. @code may be NULL.
 */
struct source *replay__on_cpus(const struct trace_config *config, const struct bytes *code,
			       const struct bytes *trace, unsigned int nr_cpus, unsigned int seed);

/*
 * Decode with these --itrace letters, close the source, and return the samples as words, which
 * last until the next call. With @times, each has "@TIME", and "/TID" where that is known.
 *
 *	1000			an instruction
 *	1000>1010		a branch, with "~" for ">" if it was asynchronous, "|" after it
 *				if tracing stopped, and no number where the address is unknown
 *	ptwrite(5)1000		an event with its payload and address
 *	!mismatch		an error
 */
const char *replay__decode(struct source *source, const char *letters, bool times);

#endif

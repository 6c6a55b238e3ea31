/* SPDX-License-Identifier: GPL-2.0 */
/* Random programs, and the trace that a processor could write as it runs them. */
#ifndef RTIT_UNIT_SIMULATE_H
#define RTIT_UNIT_SIMULATE_H

#include "packet/config.h"
#include "spell.h"

/* The time of a PSB+ at this offset in the trace. */
#define TSC_AT(offset) (0x1000 * ((offset) + 1))

struct simulation {
	struct trace_config config;
	struct bytes code; /* at CODE_BASE */
	struct bytes trace;
	VEC(u64) ips; /* what really ran while tracing was on */
	VEC(size_t)
	switches; /* the offset of each PSB+ with tracing off, as when a thread comes in */
};

/*
 * The seed also chooses the processor's habits: compression, deferring, padding, timing, PSBs,
 * and whether the trace repeats.
 */
void simulate(struct simulation *run, unsigned int seed, size_t instructions);
/* The same, but every other seed has bytes of its trace or its code overwritten. */
void simulate_with_damage(struct simulation *run, unsigned int seed, size_t instructions);
void simulation__free(struct simulation *run);

#endif

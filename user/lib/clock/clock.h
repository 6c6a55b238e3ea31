/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Converts timing packets to time. TSC sets the clock, TMA aligns the crystal clock (CTC) with it,
 * each MTC advances it to a crystal clock tick, and CYC advances it from there at the CBR ratio.
 * The result is a lower bound on the real time. It runs backwards only to recover from a TSC packet
 * that has proved to be from the future.
 */
#ifndef RTIT_CLOCK_CLOCK_H
#define RTIT_CLOCK_CLOCK_H

#include "packet/config.h"

/* How far the TSCs of two CPUs may differ, for a stream that follows a thread between them. */
#define TSC_SKEW BIT(20)

struct clock {
	const struct trace_config *config;
	u64 reference; /* a nearby TSC value, for the byte that a TSC packet lacks */
	u64 latest; /* the trace had been written by then; 0 if unknown */
	u64 accepted[2]; /* the last two TSC packets that set the clock, newest first */
	u64 tsc; /* of the last TSC packet */
	u64 floor; /* the highest value so far, which keeps the clock monotonic */
	u64 tick_tsc; /* when the MTC period that holds the last TMA began */
	u64 ticks; /* MTC periods since */
	u64 cycles; /* the sum of all CYC packets */
	u64 cycles_before; /* @cycles at the last TSC, MTC or change of CBR */
	u32 corrections; /* how often it has been set back */
	bool ignored; /* the last TSC packet was ignored as too early */
	u8 mtc; /* the last MTC's payload, or what it would have been at the last TMA */
	u8 mtc_mask; /* the bits of @mtc that are known; 0 without a TMA */
	u8 cbr;
};

void clock__init(struct clock *clock, const struct trace_config *config);
/* Returns false if the packet contradicts the one before, or @clock->latest. */
bool clock__on_tsc(struct clock *clock, u64 payload);
void clock__on_tma(struct clock *clock, u16 ctc, u16 fast_counter);
void clock__on_cbr(struct clock *clock, u8 ratio);
/* For a clock that has had one TSC packet: the trace before that had reached @tsc. */
static inline void clock__set_earlier(struct clock *clock, u64 tsc)
{
	clock->accepted[1] = MIN(tsc, clock->accepted[0]);
}

/* Packets were lost: MTC means nothing until the next TMA. */
void clock__lose_crystal(struct clock *clock);

/* How many periods an MTC with @payload is after the previous one. */
static inline unsigned int clock__ticks_to(const struct clock *clock, u8 payload)
{
	return ((payload - clock->mtc - 1) & clock->mtc_mask) + 1;
}

static inline void clock__on_mtc(struct clock *clock, u8 payload)
{
	if (!clock->mtc_mask)
		return;
	clock->ticks += clock__ticks_to(clock, payload);
	clock->mtc = payload;
	clock->mtc_mask = 0xff;
	clock->cycles_before = clock->cycles;
}

static inline void clock__on_cyc(struct clock *clock, u64 cycles)
{
	clock->cycles += cycles;
}

/* 0 until the first TSC packet. */
u64 clock__tsc(const struct clock *clock);

/* While @clock->ticks is below the result, an MTC leaves the clock before @tsc. */
u64 clock__ticks_before(const struct clock *clock, u64 tsc);

/* The time in the PSB+ at @bytes, or 0. @reference is as in struct clock. */
u64 psb__time(const struct trace_config *config, u64 reference, const u8 *bytes, size_t size);

/* Whether the payload of a TSC packet is far later than @latest, which is 0 if unknown. */
bool tsc__is_after(u64 payload, u64 latest);

/* The length of an MTC period in TSC ticks, or 0 if the trace has no usable MTC. */
u64 mtc_period_tsc(const struct trace_config *config);

/* Between the TSC and perf's clock. Where the conversion is unknown, a tick is a nanosecond. */
u64 tsc_to_time(const struct tsc_conversion *conversion, u64 tsc);
/* The first TSC value whose time is not before @time. */
u64 time_to_tsc(const struct tsc_conversion *conversion, u64 time);

/* 0 until the first TSC packet. */
static inline u64 clock__time(const struct clock *clock)
{
	u64 tsc = clock__tsc(clock);

	return tsc ? tsc_to_time(&clock->config->time, tsc) : 0;
}

#endif

// SPDX-License-Identifier: GPL-2.0
/*
 * The TSC, and the timing packets: TSC, TMA, CBR, MTC and CYC.
 *
 * Time is the host's, and the guest does far less in a microsecond than a real processor, so one
 * MTC in every period would swamp the trace. Hardware may drop MTCs, and the payload tells a
 * decoder how many are missing. So the latest one is sent whenever the clock is read, plus only as
 * many earlier ones as keep the payload from wrapping unnoticed.
 */
#include "packet.h"

#define MTC_STRIDE 64ULL

/* A CPU that has not run for this many periods is treated as one whose clocks had stopped. */
#define MTC_ASLEEP (16 * MTC_STRIDE)

u64 timing_tsc(void)
{
	return qemu_nanoseconds() * TSC_RATIO / 10;
}

static u64 crystal_at(u64 tsc)
{
	return tsc * profile->tsc_denominator / profile->tsc_numerator;
}

static u64 tsc_at(u64 crystal)
{
	return (crystal * profile->tsc_numerator + profile->tsc_denominator - 1) /
	       profile->tsc_denominator;
}

static u64 cycles_at(u64 tsc)
{
	return tsc * CORE_RATIO / TSC_RATIO;
}

static unsigned int mtc_shift(const struct vcpu *v)
{
	return FIELD(v->rtit.ctl, CTL_MTC_FREQ);
}

static void put_cyc(struct vcpu *v, u64 tsc)
{
	u64 threshold = BIT(FIELD(v->rtit.ctl, CTL_CYC_THRESH)) / 2, cycles = cycles_at(tsc);

	if ((v->rtit.ctl & CTL_CYC_EN) && cycles > v->timing.cycles &&
	    cycles - v->timing.cycles >= threshold) {
		packet_cyc(v, cycles - v->timing.cycles);
		v->timing.cycles = cycles;
	}
}

/* The cycles up to the last clock read. A packet that is CYC-eligible must follow. */
void timing_cyc(struct vcpu *v)
{
	put_cyc(v, v->timing.now);
}

/* The clocks start: no CYC or MTC packets are sent for the time before this. */
void timing_restart(struct vcpu *v)
{
	v->timing.now = timing_tsc();
	v->timing.cycles = cycles_at(v->timing.now);
	if (v->rtit.ctl & CTL_MTC_EN)
		v->timing.mtc = crystal_at(v->timing.now) >> mtc_shift(v);
}

/* Send the full time of the last clock read, as in PSB+ and when the clocks start. */
void timing_announce(struct vcpu *v)
{
	u64 now = v->timing.now;

	if (v->rtit.ctl & CTL_TSC_EN) {
		timing_cyc(v);
		packet_put(v, PACKET_TSC, now, 7);
		if (v->rtit.ctl & CTL_MTC_EN) {
			u64 crystal = crystal_at(now);

			packet_put(v, PACKET_TMA, (u16)crystal | (now - tsc_at(crystal)) << 24, 5);
		}
	}
	packet_put(v, PACKET_CBR, CORE_RATIO, 2);
}

static void put_mtc(struct vcpu *v, u64 period)
{
	put_cyc(v, tsc_at(period << mtc_shift(v)));
	packet_put(v, PACKET_MTC, period, 1);
	v->timing.mtc = period;
}

static void look(struct vcpu *v, bool exactly)
{
	struct timing *timing = &v->timing;
	u64 period;

	timing->now = timing_tsc();
	if (!(v->rtit.ctl & CTL_MTC_EN))
		return;
	period = crystal_at(timing->now) >> mtc_shift(v);
	if (period - timing->mtc > MTC_ASLEEP) {
		timing_restart(v);
		timing_announce(v);
		return;
	}
	while (period - timing->mtc > MTC_STRIDE)
		put_mtc(v, timing->mtc + MTC_STRIDE);
	if (exactly && period != timing->mtc)
		put_mtc(v, period);
}

/* Read the clock before an event whose time matters. Do not call between a FUP and its TIP. */
void timing_update(struct vcpu *v)
{
	look(v, true);
}

/* Read the clock periodically. */
void timing_tick(struct vcpu *v)
{
	if (v->rtit.ctl & CTL_MTC_EN)
		look(v, v->flow.traced);
}

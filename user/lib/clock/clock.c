// SPDX-License-Identifier: GPL-2.0
#include "clock/clock.h"
#include "packet/packet.h"

#define TSC_PACKET_BITS 56
#define TMA_CTC_BITS	16
/* A recorder may read the TSC before it stops the trace. This is about a second. */
#define LATEST_MARGIN INT64_C(0x100000000)

typedef unsigned __int128 u128;

/* @value * @numerator / @denominator, without the slow wide division where it fits. */
static u64 scale(u64 value, u32 numerator, u32 denominator)
{
	if (value <= UINT32_MAX)
		return value * numerator / denominator;
	return (u128)value * numerator / denominator;
}

static bool have_crystal(const struct trace_config *config)
{
	return config->tsc_art_numerator && config->tsc_art_denominator;
}

static u64 crystal_to_tsc(const struct trace_config *config, u64 ctc)
{
	return scale(ctc, config->tsc_art_numerator, config->tsc_art_denominator);
}

static u64 tick_to_tsc(const struct clock *clock, u64 tick)
{
	return clock->tick_tsc + crystal_to_tsc(clock->config, tick << clock->config->mtc_period);
}

u64 mtc_period_tsc(const struct trace_config *config)
{
	return config->mtc && have_crystal(config) ?
		       crystal_to_tsc(config, BIT(config->mtc_period)) :
		       0;
}

void clock__init(struct clock *clock, const struct trace_config *config)
{
	*clock = (struct clock){ .config = config };
}

u64 clock__tsc(const struct clock *clock)
{
	u64 cycles = clock->cycles - clock->cycles_before;
	u64 tsc = clock->ticks ? MAX(tick_to_tsc(clock, clock->ticks), clock->tsc) : clock->tsc;

	if (cycles && clock->cbr && tsc) {
		tsc += scale(cycles, clock->config->max_nonturbo_ratio, clock->cbr);
		/* Cap at the next MTC tick: if that had passed, there would be an MTC packet. */
		if (clock->mtc_mask && clock->config->mtc)
			tsc = MIN(tsc, tick_to_tsc(clock, clock->ticks + 1));
	}
	return MAX(tsc, clock->floor);
}

void clock__lose_crystal(struct clock *clock)
{
	clock->floor = clock__tsc(clock);
	clock->tsc = clock->floor;
	clock->cycles_before = clock->cycles;
	clock->ticks = 0;
	clock->mtc_mask = 0;
}

/* Of the values with the low bits @payload, the distance from @near to the nearest one. */
static s64 tsc_distance(u64 payload, u64 near)
{
	return (s64)((payload - near) << (64 - TSC_PACKET_BITS)) >> (64 - TSC_PACKET_BITS);
}

bool tsc__is_after(u64 payload, u64 latest)
{
	return latest && tsc_distance(payload, latest) > LATEST_MARGIN;
}

bool clock__on_tsc(struct clock *clock, u64 payload)
{
	u64 near = clock->tsc ?: clock->reference;
	s64 ahead = tsc_distance(payload, near);
	bool far = ahead < 0 && (u64)-ahead > near; /* months ahead, since it cannot be before 0 */
	u64 tsc = far ? payload : near + ahead;
	bool early = tsc + TSC_SKEW < clock->accepted[0], confirmed = clock->ignored;

	clock__lose_crystal(clock);
	if (tsc__is_after(payload, clock->latest) || (far && clock->tsc))
		return false;
	/* Either this packet or the last is wrong. The one before those, or the next, decides. */
	clock->ignored = early && !confirmed && tsc < clock->accepted[1];
	if (clock->ignored)
		return false;
	if (early) {
		clock->floor = 0;
		clock->corrections++;
	}
	clock->accepted[1] = early ? tsc : clock->accepted[0];
	clock->accepted[0] = tsc;
	clock->tsc = tsc;
	return !early || confirmed;
}

u64 psb__time(const struct trace_config *config, u64 reference, const u8 *bytes, size_t size)
{
	struct clock clock = { .config = config, .reference = reference };
	struct packet_context context = {};
	struct packet packet;

	for (size_t at = PSB_SIZE; at < size && !clock.tsc; at += packet.size) {
		if (!packet__parse(&context, bytes + at, size - at, &packet) ||
		    packet.type == PACKET_PSBEND || packet.type == PACKET_BAD)
			break;
		if (packet.type == PACKET_TSC)
			clock__on_tsc(&clock, packet.payload);
	}
	return clock__time(&clock);
}

void clock__on_tma(struct clock *clock, u16 ctc, u16 fast_counter)
{
	const struct trace_config *config = clock->config;
	u64 into_period;

	if (!have_crystal(config) || !clock->tsc)
		return;
	into_period = crystal_to_tsc(config, ctc & (BIT(config->mtc_period) - 1));
	clock->tick_tsc = clock->tsc - fast_counter - into_period;
	clock->ticks = 0;
	clock->mtc = ctc >> config->mtc_period;
	/* With a long period, an MTC holds bits of the crystal above those of a TMA. */
	clock->mtc_mask = BIT(MIN(8, TMA_CTC_BITS - config->mtc_period)) - 1;
}

void clock__on_cbr(struct clock *clock, u8 ratio)
{
	if (ratio == clock->cbr)
		return;
	/* The cycles so far ran at the old ratio. */
	if (clock->cycles != clock->cycles_before && clock->tsc)
		clock->tsc = clock__tsc(clock);
	clock->cycles_before = clock->cycles;
	clock->cbr = ratio;
}

u64 clock__ticks_before(const struct clock *clock, u64 tsc)
{
	const struct trace_config *config = clock->config;

	if (tsc == TIME_NEVER || !clock->mtc_mask)
		return UINT64_MAX;
	if (tsc <= MAX(clock->floor, clock->tsc))
		return 0;
	return scale(tsc - clock->tick_tsc, config->tsc_art_denominator,
		     config->tsc_art_numerator) >>
	       config->mtc_period;
}

u64 tsc_to_time(const struct tsc_conversion *conversion, u64 tsc)
{
	if (!conversion->mult)
		return tsc;
	return conversion->zero + (u64)((u128)tsc * conversion->mult >> (conversion->shift & 63));
}

u64 time_to_tsc(const struct tsc_conversion *conversion, u64 time)
{
	u64 since_zero = time - conversion->zero;
	u128 tsc;

	if (!conversion->mult || time == TIME_NEVER)
		return time;
	if ((s64)since_zero < 0)
		return 0;
	tsc = (((u128)since_zero << (conversion->shift & 63)) + conversion->mult - 1) /
	      conversion->mult;
	return MIN(tsc, TIME_NEVER);
}

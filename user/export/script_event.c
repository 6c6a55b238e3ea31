// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include "export/script_event.h"
#include "export/script_place.h"

#define EVENT_WIDTH 34
#define STATE_FLAGS (FLAG_IN_TX | FLAG_IF_CLEAR | FLAG_IF_CHANGES)

static const char *name_flags(unsigned int flags)
{
	static const struct {
		unsigned int flags;
		const char *name;
	} names[] = {
		{ 0, "jmp" },
		{ FLAG_CONDITIONAL, "jcc" },
		{ FLAG_CALL, "call" },
		{ FLAG_RETURN, "return" },
		{ FLAG_CALL | FLAG_SYSTEM, "syscall" },
		{ FLAG_RETURN | FLAG_SYSTEM, "sysret" },
		{ FLAG_CALL | FLAG_INTERRUPT, "int" },
		{ FLAG_RETURN | FLAG_INTERRUPT, "iret" },
		{ FLAG_CALL | FLAG_INTERRUPT | FLAG_ASYNC, "hw int" },
		{ FLAG_CALL | FLAG_VMENTRY, "vmentry" },
		{ FLAG_CALL | FLAG_VMEXIT, "vmexit" },
		{ FLAG_ASYNC, "async" },
		{ FLAG_ABORT, "tx abrt" },
		{ FLAG_BEGIN, "tr strt" },
		{ FLAG_END, "tr end" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if ((names[i].flags | FLAG_BRANCH) == (flags & ~STATE_FLAGS))
			return names[i].name;
	return NULL;
}

void script__print_flags(struct text_buffer *buffer, unsigned int flags)
{
	static const char letters[] = "bcrosyiABExghDt";
	unsigned int edge = flags & FLAG_BEGIN ?: flags & FLAG_END;
	const char *name = name_flags(flags), *rest = name ? NULL : name_flags(flags & ~edge);
	char *start = text_buffer__reserve(buffer), *at = start + 2, *end = at + 21;

	memset(start, ' ', end + 1 - start);
	text_buffer__commit(buffer, end + 1);
	if (!name && !rest) {
		for (size_t i = 0; letters[i]; i++)
			if (flags & BIT(i))
				*at++ = letters[i];
		return;
	}
	if (rest) {
		name = name_flags(FLAG_BRANCH | edge);
		mempcpy(at + 8, rest, strlen(rest));
	}
	mempcpy(at, name, strlen(name));
	if (!(flags & STATE_FLAGS))
		return;
	*--end = ')';
	for (size_t i = sizeof(letters) - 1; i--;)
		if (flags & STATE_FLAGS & BIT(i))
			*--end = letters[i];
	*--end = '(';
}

/* A value whose bytes spell a short string is shown as one too. */
static size_t print_ptw(struct text_buffer *buffer, const struct itrace_sample *sample)
{
	u64 value = sample->event->payload;
	char text[sizeof(value) + 1] = {};

	for (size_t i = 0; i < sizeof(value) && value >> 8 * i; i++) {
		text[i] = value >> 8 * i;
		if (text[i] < ' ' || text[i] > '~') {
			text[0] = '\0';
			break;
		}
	}
	return text_buffer__printf(buffer, " IP: %d payload: %#" PRIx64 " %s ",
				   sample->event->exact_ip, value, text);
}

static size_t print_cbr(struct text_buffer *buffer, const struct itrace_sample *sample)
{
	const struct trace_config *config = sample->context->config;
	unsigned int ratio = (u8)sample->event->payload, base = config->max_nonturbo_ratio;
	/* The TSC ticks at @base times the bus clock. */
	u64 tsc_khz = config->time.mult ?
			      (UINT64_C(1000000) << (config->time.shift & 31)) / config->time.mult :
			      0;
	unsigned int bus_khz = base ? tsc_khz / base : 0;
	size_t len = text_buffer__printf(buffer, " cbr: %2u freq: %4u MHz ", ratio,
					 (ratio * bus_khz + 500) / 1000);

	return len +
	       (base ? text_buffer__printf(buffer, "(%3u%%) ", (1000 * ratio / base + 5) / 10) : 0);
}

static size_t print_cfe(struct text_buffer *buffer, const struct itrace_sample *sample)
{
	static const char *const types[32] = {
		[1] = "INTR",	     [2] = "IRET",	[3] = "SMI",	 [4] = "RSM",
		[5] = "SIPI",	     [6] = "INIT",	[7] = "VMENTRY", [8] = "VMEXIT",
		[9] = "VMEXIT_INTR", [10] = "SHUTDOWN", [12] = "UINTR",	 [13] = "UIRET",
	};
	static const char *const data[] = { "PFA", "VMXQ", "VMXR" };
	const struct flow_event *cfe = sample->event, *evd = cfe;
	size_t len = types[cfe->detail] ?
			     text_buffer__printf(buffer, " cfe: %s", types[cfe->detail]) :
			     text_buffer__printf(buffer, " cfe: %u", cfe->detail);

	len += text_buffer__printf(buffer, " IP: %d vector: %u", cfe->exact_ip, (u8)cfe->payload);
	while (evd > sample->step->events && evd[-1].kind == EVENT_EVD)
		evd--;
	for (; evd < cfe; evd++) {
		len += evd->detail < ARRAY_SIZE(data) ?
			       text_buffer__printf(buffer, " %s", data[evd->detail]) :
			       text_buffer__printf(buffer, " EVD_%u", evd->detail);
		len += text_buffer__printf(buffer, ": %#" PRIx64, evd->payload);
	}
	return len;
}

static size_t print_trig(struct text_buffer *buffer, const struct flow_event *event)
{
	size_t len = text_buffer__printf(buffer, " trbv: %#x IP: %d mult: %d ", (u8)event->payload,
					 event->exact_ip, !!(event->detail & TRIG_MULT));

	if (event->detail & TRIG_ICNTV)
		len += text_buffer__printf(buffer, "icnt: %u ", (u16)(event->payload >> 8));
	return len;
}

static size_t print_details(struct text_buffer *buffer, const struct itrace_sample *sample)
{
	u64 payload = sample->event->payload;
	u32 low = payload;

	switch (sample->event->kind) {
	case EVENT_PTW:
		return print_ptw(buffer, sample);
	case EVENT_CBR:
		return print_cbr(buffer, sample);
	case EVENT_CFE:
		return print_cfe(buffer, sample);
	case EVENT_PSB:
		return text_buffer__printf(buffer, " psb offs: %#" PRIx64, payload);
	case EVENT_IFLAG:
		return text_buffer__printf(buffer, " IFLAG: %d->%u %s branch", !low, low,
					   sample->step->kind == STEP_ONWARD ? "non" : "via");
	case EVENT_MWAIT:
		return text_buffer__printf(buffer, " hints: %#x extensions: %#x ", low & 0xff,
					   (u32)(payload >> 32) & 3);
	case EVENT_PWRE:
		return text_buffer__printf(buffer, " hw: %u cstate: %u sub-cstate: %u ",
					   low >> 7 & 1, low >> 12 & 15, low >> 8 & 15);
	case EVENT_TRIG:
		return print_trig(buffer, sample->event);
	case EVENT_EXSTOP:
		return text_buffer__printf(buffer, " IP: %d ", sample->event->exact_ip);
	default:
		return text_buffer__printf(buffer,
					   " deepest cstate: %u last cstate: %u wake reason: %#x ",
					   low & 15, low >> 4 & 15, low >> 8 & 15);
	}
}

void script__print_event(struct text_buffer *buffer, const struct itrace_sample *sample)
{
	size_t len = print_details(buffer, sample);

	if (len < EVENT_WIDTH)
		text_buffer__printf(buffer, "%*s", (int)(EVENT_WIDTH - len), "");
}

const char *script__event_name(enum event_kind kind)
{
	static const char *const names[] = {
		[EVENT_PSB] = "psb",   [EVENT_IFLAG] = "iflag",	  [EVENT_TSX] = "transactions",
		[EVENT_CBR] = "cbr",   [EVENT_PTW] = "ptwrite",	  [EVENT_MWAIT] = "mwait",
		[EVENT_PWRE] = "pwre", [EVENT_EXSTOP] = "exstop", [EVENT_PWRX] = "pwrx",
		[EVENT_CFE] = "evt",   [EVENT_TRIG] = "trig",
	};

	return names[kind];
}

void script__print_error(struct text_buffer *buffer, const struct itrace_sample *sample)
{
	static const struct {
		int code;
		const char *text;
	} errors[NR_FLOW_ERRORS] = {
		[FLOW_BAD_TIME] = { 9, "Timestamp out of order" },
		[FLOW_BAD_PACKET] = { 3, "Bad packet" },
		[FLOW_NO_CODE] = { 5, "Failed to get instruction" },
		[FLOW_UNKNOWN_INSN] = { 5, "Unknown instruction" },
		[FLOW_MISMATCH] = { 6, "Trace doesn't match instruction" },
		[FLOW_MISPLACED_PACKET] = { 6, "Misplaced packet" },
		[FLOW_OVERFLOW] = { 7, "Overflow packet" },
		[FLOW_LOST_TRACE] = { 8, "Lost trace data" },
		[FLOW_LOST_SIDEBAND] = { 8, "Lost sideband records" },
		[FLOW_ENDLESS_LOOP] = { 10, "Never-ending loop" },
	};
	const struct flow_context *context = sample->context;
	const struct flow_event *event = sample->event;
	char bytes[INSN_BYTES_TEXT];

	text_buffer__puts(buffer, " instruction trace error type 1 time ");
	if (sample->time)
		text_buffer__printf(buffer, "%" PRIu64 ".%09" PRIu64, sample->time / NS_PER_S,
				    sample->time % NS_PER_S);
	else
		text_buffer__puts(buffer, "0");
	text_buffer__printf(buffer, " cpu %d pid %d tid %d ip %#" PRIx64 " code %d: %s",
			    context->cpu, context->task.pid, context->task.tid, sample->ip,
			    errors[event->detail].code,
			    event->repeated ? "Lost after an earlier error" :
					      errors[event->detail].text);
	if (event->detail == FLOW_UNKNOWN_INSN && !event->repeated)
		text_buffer__printf(buffer, ": %s", flow_error__bytes(event->payload, bytes));
	text_buffer__puts(buffer, "\n");
}

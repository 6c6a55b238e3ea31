// SPDX-License-Identifier: GPL-2.0
/*
 * Since Linux 6.18, the first hit of a uprobe on a long NOP replaces it by a call to a trampoline,
 * which makes a system call and returns. The call has no packet, so the trace enters the kernel
 * where the file has no instruction that could. Sinks see that as an interrupt before the NOP, as
 * for an INT3, and none of the trampoline.
 */
#include "flow/internal.h"

#define NOP5  "\x0f\x1f\x44\x00\x00"
#define NOP10 "\x66\x2e\x0f\x1f\x84\x00\x00\x00\x00\x00"

/* The size of the NOP at @ip if it is one that the kernel would replace, otherwise 0. */
static size_t nop_size(const struct flow *flow, u64 ip)
{
	u8 bytes[sizeof(NOP10) - 1] = {};

	insn__fetch(&flow->context.user, ip, bytes, sizeof(bytes));
	if (!memcmp(bytes, NOP5, sizeof(NOP5) - 1))
		return sizeof(NOP5) - 1;
	return memcmp(bytes, NOP10, sizeof(bytes)) ? 0 : sizeof(bytes);
}

/* The first such NOP in @block, or 0. Unless @only is 0, it must be at that address. */
static u64 find_nop(const struct flow *flow, const struct block *block, u64 only)
{
	for (u64 starts = block ? block->starts : 0; starts; starts &= starts - 1) {
		u64 ip = block->ip + __builtin_ctzll(starts);

		if ((!only || ip == only) && nop_size(flow, ip))
			return ip;
	}
	return 0;
}

static bool has_nop(struct flow *flow, const struct block *block, u64 only)
{
	return find_nop(flow, block, only);
}

static bool never(struct flow *flow __maybe_unused, const struct block *block __maybe_unused,
		  u64 value __maybe_unused)
{
	return false;
}

/*
 * The probed NOP on the way to the next branch that needs trace, or 0. If there are several, a
 * wrong choice changes only where the interrupt is shown. With @proven, there must be one.
 */
static u64 find_site(struct flow *flow, bool proven)
{
	u64 known = flow->context.config->probe_ip;
	const struct block *last;

	if (known && find_nop(flow, walk__scan(flow, has_nop, known), known))
		return known;
	last = proven ? NULL : walk__scan(flow, never, 0);
	/* A system call explains the packet by itself, and so does a branch out of the filters. */
	if (!proven &&
	    (!last || insn_is_far(last->kind) || view__filtered_out(&flow->context.user, 0)))
		return 0;
	return find_nop(flow, walk__scan(flow, has_nop, 0), 0);
}

bool trampoline__holds(struct flow *flow, u64 ip)
{
	struct code code;

	if (!flow->context.user.has_trampoline || is_kernel_ip(ip))
		return false;
	view__code(&flow->context.user, ip, &code);
	if (!code.object) {
		flow->locate(flow, LOCATE_MISSING, ip);
		view__code(&flow->context.user, ip, &code);
	}
	return code.object && is_uprobe_trampoline(object__name(code.object));
}

bool trampoline__enter(struct flow *flow, u64 ip)
{
	u64 site;

	if (likely(!flow->context.user.has_trampoline) || is_kernel_ip(flow->ip) ||
	    flow->tnt != TNT_EMPTY || (ip && !trampoline__holds(flow, ip)))
		return false;
	if (flow->in_trampoline)
		return true;
	site = find_site(flow, ip);
	if (!site || !walk__to(flow, site))
		return false;
	walk__push_return(flow, site + nop_size(flow, site));
	flow->in_trampoline = true;
	return true;
}

void trampoline__pass_nop(struct flow *flow)
{
	size_t size = nop_size(flow, flow->ip);

	if (size)
		walk__to(flow, flow->ip + size);
}

void trampoline__leave(struct flow *flow)
{
	flow->in_trampoline = false;
	flow->depth -= !!flow->depth;
	trampoline__pass_nop(flow);
}

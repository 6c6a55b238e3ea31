/* SPDX-License-Identifier: GPL-2.0 */
/* Where processors depart from the manual, by the names of Intel's specification updates. */
#ifndef RTIT_PACKET_ERRATA_H
#define RTIT_PACKET_ERRATA_H

#include "packet/config.h"

enum erratum {
	/* The branch just before a transaction's abort may be recorded with a wrong target. */
	ERRATUM_BDM64 = 1 << 0,
	/* The PSB+ just before a TIP.PGE may hold a FUP, as if tracing were on. Also SKD024. */
	ERRATUM_BDM70 = 1 << 1,
	/* OVF may take the place of all but the first byte of a CYC. */
	ERRATUM_SKD007 = 1 << 2,
	/* The FUP or TIP.PGE that ends an overflow may be missing. */
	ERRATUM_SKD010 = 1 << 3,
	/* A VM entry that clears TraceEn may have a FUP before its TIP.PGD. */
	ERRATUM_SKD022 = 1 << 4,
	/* The TIP.PGD of a direct branch out of the filtered range may have no IP. */
	ERRATUM_SKL014 = 1 << 5,
	/* A TMA written in a guest with a scaled or offset TSC is garbage, and a byte too long. */
	ERRATUM_SKZ84 = 1 << 6,
	/* OVF may be followed by a TIP.PGD. */
	ERRATUM_APL11 = 1 << 7,
	/* OVF may be followed by a FUP although tracing is off. */
	ERRATUM_APL12 = 1 << 8,
	/* The FUP of a software interrupt holds the address of the next instruction. */
	ERRATUM_FUP_NLIP = 1 << 9,
	/* Not an erratum: the manual lets a TIP come after TNT bits of later branches. */
	QUIRK_DEFERS_TIPS = 1 << 10,
	/*
	 * SKL168 drops the CYC and MTC before a PSB. It needs no flag: the clock never calibrates
	 * by counting cycles, and the TSC in that PSB+ sets it again.
	 */
};

/* A set of enum erratum. */
unsigned int errata__of(const struct cpu_model *cpu);

#endif

// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include "packet/errata.h"

#define CORE (ERRATUM_BDM70 | ERRATUM_SKD022)
#define ATOM (ERRATUM_APL11 | QUIRK_DEFERS_TIPS)

/*
 * For an unlisted processor: the workarounds that only accept what would otherwise be an error, and
 * so cannot change the meaning of a valid trace.
 */
#define HARMLESS (ERRATUM_BDM70 | ERRATUM_SKD010 | ATOM | ERRATUM_APL12 | ERRATUM_SKL014)

/* Every stepping of a model is taken to have its errata. */
static const struct {
	unsigned int errata;
	u16 family;
	u8 models[16];
} generations[] = {
	/* Broadwell */
	{ ERRATUM_BDM64 | ERRATUM_BDM70, 6, { 0x3d, 0x47, 0x4f, 0x56 } },
	/* Skylake to Comet Lake */
	{ CORE | ERRATUM_SKD007 | ERRATUM_SKD010 | ERRATUM_SKL014,
	  6,
	  { 0x4e, 0x5e, 0x8e, 0x9e, 0xa5, 0xa6 } },
	/* Cannon Lake to Rocket Lake */
	{ CORE | ERRATUM_SKL014, 6, { 0x66, 0x7d, 0x7e, 0x8c, 0x8d, 0xa7, 0xa8 } },
	/* Skylake and Ice Lake servers */
	{ CORE | ERRATUM_SKL014 | ERRATUM_SKZ84, 6, { 0x55, 0x6a, 0x6c } },
	/* Servers since Sapphire Rapids */
	{ CORE | ERRATUM_SKZ84, 6, { 0x8f, 0xad, 0xae, 0xcf } },
	{ CORE | ERRATUM_SKZ84, 19, { 0x01 } },
	/* Hybrids since Alder Lake */
	{ CORE | ATOM,
	  6,
	  { 0x97, 0x9a, 0xaa, 0xac, 0xb5, 0xb7, 0xba, 0xbd, 0xbf, 0xc5, 0xc6, 0xcc, 0xd5 } },
	{ CORE | ATOM, 18, { 0x01, 0x03 } },
	/* Goldmont */
	{ ATOM | ERRATUM_APL12 | ERRATUM_FUP_NLIP, 6, { 0x5c } },
	{ ATOM | ERRATUM_APL12, 6, { 0x5f } },
	/* Atoms since Goldmont Plus */
	{ ATOM, 6, { 0x7a, 0x86, 0x96, 0x9c, 0xaf, 0xb6, 0xbe, 0xdd } },
};

unsigned int errata__of(const struct cpu_model *cpu)
{
	for (size_t i = 0; cpu->model && i < ARRAY_SIZE(generations); i++)
		if (generations[i].family == cpu->family &&
		    memchr(generations[i].models, cpu->model, sizeof(generations[i].models)))
			return generations[i].errata;
	return HARMLESS;
}

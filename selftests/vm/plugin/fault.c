// SPDX-License-Identifier: GPL-2.0
/* Fault injection, with seeded random choices. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "emulator.h"

#define SEED FAULTS

static const char *const names[] = {
	[FAULT_SKID] = "skid=",
	[FAULT_LOST_PMI] = "lost-pmi=",
	[FAULT_SPURIOUS_PMI] = "spurious-pmi=",
	[FAULT_OVF] = "ovf=",
	[FAULT_FIRMWARE] = "firmware=",
	[FAULT_STOP_OFFSET] = "stop-offset=",
	[FAULT_STRAY_STOP] = "stray-stop=",
	[FAULT_LATE_PSB] = "late-psb=",
	[FAULT_GUEST_LVTPC] = "guest-lvtpc=",
	[SEED] = "seed=",
};

static u32 levels[FAULTS];
static unsigned short generator[3];

/* NAME=NUMBER, where 0 turns a fault off. */
bool fault_configure(const char *setting)
{
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		size_t length = strlen(names[i]);
		unsigned long number;
		char *end;

		if (strncmp(setting, names[i], length) != 0 || !isdigit((u8)setting[length]))
			continue;
		number = strtoul(setting + length, &end, 10);
		if (*end || number > INT32_MAX)
			return false;
		if (i == SEED)
			memcpy(generator, &number, sizeof(generator));
		else
			levels[i] = number;
		return true;
	}
	return false;
}

u32 fault_level(enum fault fault)
{
	return levels[fault];
}

/* A number below the fault's level, or 0 if it is off. */
u32 fault_amount(enum fault fault)
{
	return levels[fault] ? (u32)(erand48(generator) * levels[fault]) : 0;
}

/* True with a probability of 1 in N, where N is the fault's level. */
bool fault_strikes(enum fault fault)
{
	return levels[fault] && !fault_amount(fault);
}

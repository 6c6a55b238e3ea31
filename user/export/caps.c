// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <string.h>
#include "export/caps.h"
#include "util/escape.h"

#define NAME_WIDTH 22

enum cap_form {
	FLAG,
	COUNT,
	CHOICES
};

static const struct meaning {
	const char *name;
	enum cap_form form;
	const char *words;
} meanings[] = {
	{ "cr3_filtering", FLAG, "can trace one address space only" },
	{ "cycle_thresholds", CHOICES, "cyc_thresh=N, a CYC at most every 2^(N-1) cycles" },
	{ "event_trace", FLAG, "reports interrupts and exceptions (-e rtit/event/)" },
	{ "ip_filtering", FLAG, "can trace address ranges, or stop at one (--filter)" },
	{ "max_subleaf", COUNT, "the highest sub-leaf of CPUID leaf 0x14" },
	{ "mtc", FLAG, "keeps time between TSC packets (-e rtit/mtc/)" },
	{ "mtc_periods", CHOICES, "mtc_period=N, an MTC every 2^N crystal ticks" },
	{ "num_address_ranges", COUNT, "ranges that --filter may have" },
	{ "output_subsys", FLAG, "can send trace to the platform's trace hub" },
	{ "payloads_lip", FLAG, "addresses in packets include the base of CS" },
	{ "power_event_trace", FLAG, "reports sleep states (-e rtit/pwr_evt/)" },
	{ "psb_cyc", FLAG, "counts cycles (-e rtit/cyc/), and lets psb_period be set" },
	{ "psb_periods", CHOICES, "psb_period=N, a PSB every 2^(N+11) bytes" },
	{ "ptwrite", FLAG, "lets a program put values in its trace (-e rtit/ptw/)" },
	{ "single_range_output", FLAG, "can write to one contiguous buffer" },
	{ "tnt_disable", FLAG, "can leave out conditional branches (-e rtit/notnt/)" },
	{ "topa_multiple_entries", FLAG, "a buffer need not be contiguous in memory" },
	{ "topa_output", FLAG, "can write through tables, and interrupt when they fill" },
};

static const struct meaning *find_meaning(const char *name)
{
	static const struct meaning unknown = { "", COUNT, "unknown to this version of rtit" };

	for (size_t i = 0; i < ARRAY_SIZE(meanings); i++)
		if (!strcmp(meanings[i].name, name))
			return &meanings[i];
	return &unknown;
}

/* Bit N of @choices allows the value N. */
static void print_choices(FILE *out, u32 choices)
{
	const char *separator = "; N is ";

	for (u64 rest = choices; rest; separator = ",") {
		int first = __builtin_ctzll(rest);
		int count = __builtin_ctzll(~(rest >> first));

		fprintf(out, "%s%d", separator, first);
		if (count > 1)
			fprintf(out, "-%d", first + count - 1);
		rest &= ~(BIT(first + count) - 1);
	}
}

static void print_cap(FILE *out, const struct pmu_cap *cap)
{
	const struct meaning *meaning = find_meaning(cap->name);

	escape__print(out, cap->name, -NAME_WIDTH);
	if (meaning->form == FLAG)
		fprintf(out, " %-7s", cap->value ? "yes" : "no");
	else
		fprintf(out, meaning->form == COUNT ? " %-7" PRIu32 : " %#-7" PRIx32, cap->value);
	fprintf(out, " %s", meaning->words);
	if (meaning->form == CHOICES)
		print_choices(out, cap->value);
	fputc('\n', out);
}

void caps__print(FILE *out, const struct pmu *pmu, int max_precise)
{
	const struct rtit_pmu_info *info = &pmu->info;

	fputs("PMU ", out);
	escape__print(out, pmu->name, 0);
	fprintf(out, ", on family %u, model %u, stepping %u (from %s)\n", info->x86_family,
		info->x86_model, info->x86_step,
		pmu->is_rtit ? "pmu_info" : "this machine's CPUID");
	fprintf(out, "Highest non-turbo ratio %u; TSC to crystal ratio %u/%u\n\n",
		info->x86_tsc_max_nonturbo_ratio, info->x86_tsc_to_art_numerator,
		info->x86_tsc_to_art_denominator);
	vec_for_each(cap, &pmu->caps)
		print_cap(out, cap);
	fprintf(out, "%-*s %-7d %s\n", NAME_WIDTH, "max_precise", max_precise,
		max_precise < 0 ? "the core PMU does not say how precisely it samples" :
				  "the precise_ip that --sample EVENT:P asks of the core PMU");
}

json_t *caps__json(const struct pmu *pmu, int max_precise)
{
	const struct rtit_pmu_info *info = &pmu->info;
	json_t *caps = json_object();

	vec_for_each(cap, &pmu->caps) {
		json_t *name = escape__json(cap->name);
		int err = json_object_set_new(caps, json_string_value(name),
					      json_integer(cap->value));

		json_decref(name);
		if (err) {
			json_decref(caps);
			return NULL;
		}
	}
	return json_pack("{s:o,s:o,s:i,s:{s:i,s:i,s:i,s:i,s:I,s:I}}", "pmu",
			 escape__json(pmu->name), "caps", caps, "max_precise", max_precise,
			 "pmu_info", "family", info->x86_family, "model", info->x86_model,
			 "stepping", info->x86_step, "max_nonturbo_ratio",
			 info->x86_tsc_max_nonturbo_ratio, "tsc_art_numerator",
			 (json_int_t)info->x86_tsc_to_art_numerator, "tsc_art_denominator",
			 (json_int_t)info->x86_tsc_to_art_denominator);
}

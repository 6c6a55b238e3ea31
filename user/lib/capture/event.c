// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include "capture/event.h"
#include "perfdata/events.h"
#include "util/file.h"
#include "util/parse.h"

#define SPEC_SIZE	  512
#define DEFAULT_PERIOD	  3 /* of MTC and of PSB, as perf has them */
#define PSB_PERIOD_SHIFT  11 /* period N puts a PSB every 2^(N + 11) bytes */
#define PSBS_IN_A_BUFFER  8
#define DEFAULT_FREQUENCY 4000
#define MAX_PRECISE_IP	  3

struct spec {
	const char *typed;
	char text[SPEC_SIZE];
	char *name;
	char *terms;
	char *modifiers;
};

/* The capability that a field needs. With @choices, bit N of it allows the value N. */
static const struct need {
	const char *field;
	const char *cap;
	bool choices;
} needs[] = {
	{ "cyc", "psb_cyc", false },
	{ "mtc", "mtc", false },
	{ "ptw", "ptwrite", false },
	{ "fup_on_ptw", "ptwrite", false },
	{ "pwr_evt", "power_event_trace", false },
	{ "event", "event_trace", false },
	{ "notnt", "tnt_disable", false },
	{ "mtc_period", "mtc_periods", true },
	{ "cyc_thresh", "cycle_thresholds", true },
	{ "psb_period", "psb_periods", true },
};

static char *lower(char *text)
{
	for (char *c = text; *c; c++)
		*c = (char)tolower((u8)*c);
	return text;
}

static int split(struct spec *spec, const char *typed, struct rtit_error *error)
{
	char *rest = spec->text;

	spec->typed = typed;
	if (snprintf(spec->text, sizeof(spec->text), "%s", typed) >= (int)sizeof(spec->text))
		return error__set(error, E2BIG, "an event may be at most %d characters long",
				  SPEC_SIZE - 1);
	spec->name = lower(parse__trim(strsep(&rest, strchr(typed, '/') ? "/" : ":")));
	spec->terms = strchr(typed, '/') ? lower(strsep(&rest, "/")) : NULL;
	spec->modifiers = rest;
	if (spec->terms && !rest)
		return error__set(error, EINVAL, "the event '%s' lacks the / that ends its terms",
				  typed);
	return 0;
}

/* Returns 1 and the next term, or 0. A term with no value has the value 1. */
static int next_term(const struct spec *spec, char **terms, char **name, u64 *value,
		     struct rtit_error *error)
{
	while (*terms) {
		char *text = strsep(terms, ",");

		*name = parse__trim(strsep(&text, "="));
		*value = 1;
		if (text && !parse__number(text, value))
			return error__set(error, EINVAL, "in the event '%s', %s takes a number",
					  spec->typed, *name);
		if (**name || text)
			return 1;
	}
	return 0;
}

static int set_field(const struct spec *spec, const struct pmu *pmu, struct perf_event_attr *attr,
		     const char *name, u64 value, struct rtit_error *error)
{
	int err = pmu__set_field(pmu, attr, name, value);
	char fields[SPEC_SIZE];

	if (err == -ERANGE)
		return error__set(error, ERANGE, "in the event '%s', %" PRIu64 " is too big for %s",
				  spec->typed, value, name);
	if (!err)
		return 0;
	pmu__list_fields(pmu, fields, sizeof(fields));
	return error__set(error, EINVAL, "in the event '%s', '%s' is not a term; %s has %s",
			  spec->typed, name, spec->name[0] ? spec->name : pmu->name,
			  fields[0] ? fields : "period and freq");
}

/* @max_precise is NULL for a trace, which has no precision. */
static int set_modifiers(const struct spec *spec, const int *max_precise,
			 struct perf_event_attr *attr, struct rtit_error *error)
{
	bool user = false, kernel = false;
	int precise = 0;

	for (const char *c = spec->modifiers; c && *c; c++) {
		if (tolower((u8)*c) == 'u')
			user = true;
		else if (tolower((u8)*c) == 'k')
			kernel = true;
		else if (*c == 'p' && max_precise)
			precise++;
		else if (*c == 'P' && max_precise)
			precise = MAX(*max_precise, 0);
		else if (!isspace((u8)*c) && *c != ':')
			return error__set(error, EINVAL,
					  "in the event '%s', '%c' is not a modifier; there are %s",
					  spec->typed, *c,
					  max_precise ? "u, k, p and P" : "u and k");
	}
	attr->precise_ip = MIN(precise, MAX_PRECISE_IP);
	if (user || kernel) {
		attr->exclude_user = !user;
		attr->exclude_kernel = !kernel;
	}
	attr->exclude_hv = attr->exclude_kernel;
	return 0;
}

/* The highest of @choices up to @wanted, or else the lowest. There is at least one. */
static u32 choose(u32 choices, u32 wanted)
{
	u32 below = choices & (BIT(wanted + 1) - 1);

	return below ? 31 - __builtin_clz(below) : __builtin_ctz(choices);
}

static void set_defaults(const struct pmu *pmu, u64 aux_size, struct perf_event_attr *attr)
{
	u32 mtc_periods = pmu__cap(pmu, "mtc") ? pmu__cap(pmu, "mtc_periods") : 0;
	u32 psb_periods = pmu__cap(pmu, "psb_cyc") ? pmu__cap(pmu, "psb_periods") : 0;
	u32 psb_period = DEFAULT_PERIOD;

	attr->type = pmu->type;
	attr->exclude_kernel = 1;
	attr->config = PT_CONFIG_PASSTHROUGH | PT_CONFIG_BRANCH_EN | PT_CONFIG_TSC_EN;
	if (mtc_periods) {
		attr->config |= PT_CONFIG_MTC_EN;
		pmu__set_field(pmu, attr, "mtc_period", choose(mtc_periods, DEFAULT_PERIOD));
	}
	while (psb_period && BIT(psb_period + PSB_PERIOD_SHIFT) > aux_size / PSBS_IN_A_BUFFER)
		psb_period--;
	if (psb_periods)
		pmu__set_field(pmu, attr, "psb_period", choose(psb_periods, psb_period));
}

static int check_need(const struct pmu *pmu, const char *field, u64 value, struct rtit_error *error)
{
	for (const struct need *need = needs; value && need < needs + ARRAY_SIZE(needs); need++) {
		u32 cap = pmu__cap(pmu, need->cap);

		if (!strcmp(field, need->field) && !(need->choices ? cap & BIT(value & 63) : cap))
			return error__set(error, EOPNOTSUPP,
					  "this processor cannot trace with %s=%" PRIu64
					  "; see %s in 'rtit caps'",
					  field, value, need->cap);
	}
	return 0;
}

int event__parse_trace(const char *typed, const char *sysfs, u64 aux_size, struct pmu *pmu,
		       struct perf_event_attr *attr, struct rtit_error *error)
{
	struct spec spec;
	char *name;
	u64 value;
	int err = split(&spec, typed ?: "", error);

	if (!err)
		err = pmu__open_pt(pmu, sysfs, spec.name[0] ? spec.name : NULL, error);
	if (err)
		return err;
	set_defaults(pmu, aux_size, attr);
	while ((err = next_term(&spec, &spec.terms, &name, &value, error)) > 0) {
		err = set_field(&spec, pmu, attr, name, value, error) ?:
			      check_need(pmu, name, value, error);
		if (err)
			break;
	}
	return err ?: set_modifiers(&spec, NULL, attr, error);
}

static bool is_trace_term(const char *name)
{
	static const char *const others[] = { "pt",	"tsc",	    "noretcomp",
					      "branch", "lossless", "freeze_key",
					      "config", "config1",  "config2" };

	for (size_t i = 0; i < ARRAY_SIZE(needs); i++)
		if (!strcmp(name, needs[i].field))
			return true;
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		if (!strcmp(name, others[i]))
			return true;
	return false;
}

int event__check_trace(const char *typed, struct rtit_error *error)
{
	struct perf_event_attr attr = {};
	struct spec spec;
	char *name;
	u64 value;
	int err = split(&spec, typed, error);

	if (err)
		return err;
	if (spec.name[0] && strcmp(spec.name, PMU_RTIT) != 0 &&
	    strcmp(spec.name, PMU_INTEL_PT) != 0)
		return error__set(error, EINVAL,
				  "the event '%s' is not one of " PMU_RTIT " or " PMU_INTEL_PT,
				  typed);
	while ((err = next_term(&spec, &spec.terms, &name, &value, error)) > 0)
		if (!is_trace_term(name))
			return error__set(error, EINVAL, "in the event '%s', '%s' is not a term",
					  typed, name);
	return err ?: set_modifiers(&spec, NULL, &attr, error);
}

/* Expand @alias from the PMU's events/ directory into terms. Returns 1 if it is an alias. */
static int set_alias(const struct spec *spec, const struct pmu *pmu, const char *alias,
		     struct perf_event_attr *attr, struct rtit_error *error)
{
	char text[SPEC_SIZE], *terms = text, *name;
	u64 value;
	int err;

	if (!pmu->dir[0] || file__read(text, sizeof(text), "%s/events/%s", pmu->dir, alias) <= 0)
		return 0;
	while ((err = next_term(spec, &terms, &name, &value, error)) > 0) {
		err = set_field(spec, pmu, attr, name, value, error);
		if (err)
			break;
	}
	return err ?: 1;
}

static int find_sample_event(const struct spec *spec, const char *sysfs, struct pmu *pmu,
			     struct perf_event_attr *attr, struct rtit_error *error)
{
	const struct generic_event *generic = generic_event__find(spec->name);
	const char *name = spec->name;

	memset(pmu, 0, sizeof(*pmu));
	if (generic) {
		attr->type = generic->type;
		attr->config = generic->config;
	} else if (name[0] == 'r' && name[1] && !name[1 + strspn(name + 1, "0123456789abcdef")]) {
		attr->type = PERF_TYPE_RAW;
		attr->config = strtoull(name + 1, NULL, 16);
	} else if (spec->terms && !pmu__open(pmu, sysfs, name)) {
		attr->type = pmu->type;
	} else {
		return error__set(
			error, ENOENT,
			"'%s' is not an event that rtit can sample; give one such as cycles:P, cpu-clock, r01c4 or cpu/event=0xc4,period=10000/",
			spec->typed);
	}
	return 0;
}

/* The kernel lowers its limit where sampling is slow. */
static u64 default_frequency(void)
{
	char text[32];
	u64 limit;

	file__read(text, sizeof(text), "/proc/sys/kernel/perf_event_max_sample_rate");
	return parse__number(text, &limit) ? MIN(limit, DEFAULT_FREQUENCY) : DEFAULT_FREQUENCY;
}

int event__parse_sample(const char *typed, const char *sysfs, struct perf_event_attr *attr,
			struct rtit_error *error)
{
	int max_precise = pmu__max_precise(sysfs);
	struct spec spec;
	struct pmu pmu;
	char *name;
	u64 value;
	int err = split(&spec, typed, error) ?: find_sample_event(&spec, sysfs, &pmu, attr, error);

	attr->freq = 1;
	attr->sample_freq = default_frequency();
	while (err >= 0 && (err = next_term(&spec, &spec.terms, &name, &value, error)) > 0) {
		if (value && (!strcmp(name, "period") || !strcmp(name, "freq"))) {
			attr->freq = name[0] == 'f';
			attr->sample_period = value;
		} else {
			err = set_alias(&spec, &pmu, name, attr, error) ?:
				      set_field(&spec, &pmu, attr, name, value, error);
		}
	}
	return err ?: set_modifiers(&spec, &max_precise, attr, error);
}

// SPDX-License-Identifier: GPL-2.0
/*
 * From perf_event_attr to IA32_RTIT_CTL. attr.config has the same meaning as for the intel_pt PMU,
 * and invalid values fail with the same error, so that tools and stored traces need not tell the
 * two apart.
 */
#include <linux/slab.h>

#include "driver.h"

/*
 * The driver controls TraceEn. In attr.config, that bit means that BranchEn is set explicitly
 * rather than implied.
 */
#define CONFIG_PT RTIT_CTL_TRACEEN

/* Every processor that the driver accepts has this. */
#define CAP_ANY RTIT_CAP_TOPA_OUTPUT

const struct rtit_field rtit_fields[RTIT_NR_FIELDS] = {
	{ "pt", CONFIG_PT, CAP_ANY },
	{ "cyc", RTIT_CTL_CYCLEACC, RTIT_CAP_PSB_CYC },
	{ "pwr_evt", RTIT_CTL_PWR_EVT_EN, RTIT_CAP_POWER_EVENT_TRACE },
	{ "fup_on_ptw", RTIT_CTL_FUP_ON_PTW, RTIT_CAP_PTWRITE },
	{ "mtc", RTIT_CTL_MTC_EN, RTIT_CAP_MTC },
	{ "tsc", RTIT_CTL_TSC_EN, CAP_ANY },
	{ "noretcomp", RTIT_CTL_DISRETC, CAP_ANY },
	{ "ptw", RTIT_CTL_PTW_EN, RTIT_CAP_PTWRITE },
	{ "branch", RTIT_CTL_BRANCH_EN, CAP_ANY },
	{ "mtc_period", RTIT_CTL_MTC_RANGE, RTIT_CAP_MTC, RTIT_CAP_MTC_PERIODS },
	{ "cyc_thresh", RTIT_CTL_CYC_THRESH, RTIT_CAP_PSB_CYC, RTIT_CAP_CYCLE_THRESHOLDS },
	{ "psb_period", RTIT_CTL_PSB_FREQ, RTIT_CAP_PSB_CYC, RTIT_CAP_PSB_PERIODS },
	{ "event", RTIT_CTL_EVENT_EN, RTIT_CAP_EVENT_TRACE },
	{ "notnt", RTIT_CTL_NOTNT, RTIT_CAP_TNT_DISABLE },
};

/* A bit or a value that the processor does not enumerate would make the WRMSR fault. */
static bool fields_valid(u64 config)
{
	const struct rtit_field *field;

	for (field = rtit_fields; field < rtit_fields + RTIT_NR_FIELDS; field++) {
		u64 value = (config & field->mask) >> __ffs64(field->mask);

		if (!value)
			continue;
		if (!rtit_hw.caps[field->needs])
			return false;
		if (field->values && !(rtit_hw.caps[field->values] & BIT(value)))
			return false;
		config &= ~field->mask;
	}
	return !config;
}

static bool config_valid(u64 config)
{
	if (!fields_valid(config))
		return false;
	/* With MTCEn set, an MTCFreq of 0 is also a period that the processor must support. */
	if ((config & (RTIT_CTL_MTC_EN | RTIT_CTL_MTC_RANGE)) == RTIT_CTL_MTC_EN &&
	    !(rtit_hw.caps[RTIT_CAP_MTC_PERIODS] & BIT(0)))
		return false;
	if ((config & RTIT_CTL_FUP_ON_PTW) && !(config & RTIT_CTL_PTW_EN))
		return false;
	if (config & RTIT_CTL_BRANCH_EN)
		return config & CONFIG_PT;
	return !(config & CONFIG_PT) || !rtit_hw.needs_branch_en;
}

static u64 ctl_of(const struct perf_event_attr *attr)
{
	u64 ctl = attr->config & ~CONFIG_PT;

	if (!(attr->config & CONFIG_PT))
		ctl |= RTIT_CTL_BRANCH_EN;
	if (!attr->exclude_kernel)
		ctl |= RTIT_CTL_OS;
	if (!attr->exclude_user)
		ctl |= RTIT_CTL_USR;
	return ctl;
}

static void free_private(struct rtit_event *private)
{
	if (private->hold)
		rtit_hold_put(private->hold);
	if (private->latch)
		rtit_latch_put(private->latch);
	kfree(private);
}

/* An inherited event keeps its parent alive, so the parent's claim covers it. */
static void destroy_event(struct perf_event *event)
{
	rtit_context_forget_pmu(event);
	free_private(to_rtit_event(event));
	if (!event->parent)
		rtit_share_release();
}

int rtit_event_init(struct perf_event *event)
{
	struct rtit_event *private;
	int err;

	if (event->attr.type != event->pmu->type)
		return -ENOENT;
	if (!config_valid(event->attr.config) || (event->attr.config1 & ~RTIT_CONFIG1_LOSSLESS))
		return -EINVAL;
	err = rtit_share_prepare_context(event);
	if (err)
		return err;

	private = kzalloc(sizeof(*private), GFP_KERNEL);
	if (!private)
		return -ENOMEM;
	private->ctl = ctl_of(&event->attr);
	if (event->attr.config1 & RTIT_CONFIG1_LOSSLESS) {
		struct rtit_hold *hold = rtit_lossless_init(event);

		err = PTR_ERR_OR_ZERO(hold);
		if (err)
			goto err_free;
		private->hold = hold;
	}
	if (event->attr.config2) {
		private->latch = rtit_latch_get(event->attr.config2);
		err = -ENOMEM;
		if (!private->latch)
			goto err_free;
	}
	err = event->parent ? 0 : rtit_share_claim();
	if (err)
		goto err_free;

	event->pmu_private = private;
	event->destroy = destroy_event;
	return 0;

err_free:
	free_private(private);
	return err;
}

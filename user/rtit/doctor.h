/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The checks of rtit doctor. Each reports one line, and a check that fails is the last, so that
 * there is never more than one thing to change.
 */
#ifndef RTIT_DOCTOR_H
#define RTIT_DOCTOR_H

#include <stdio.h>
#include "capture/pmu.h"

enum finding {
	FINDING_OK,
	FINDING_NOTE, /* tracing works, with something missing */
	FINDING_FAIL,
};

struct doctor {
	FILE *out;
	const char *root; /* goes before every path; "" for this machine */
	struct pmu pmu;
	bool has_pmu;
	bool failed;
	struct rtit_error cause; /* of the failure */
};

/* What follows the first "; " is the remedy, as in every error. */
__printf(4, 5) void doctor__report(struct doctor *doctor, enum finding finding, const char *subject,
				   const char *format, ...);

/* These only read files. */
void doctor__check_processor(struct doctor *doctor);
void doctor__check_driver(struct doctor *doctor);
void doctor__check_kvm(struct doctor *doctor);
void doctor__check_btf(struct doctor *doctor);

/* Trace this process for a moment. */
void doctor__try_tracing(struct doctor *doctor);

#endif

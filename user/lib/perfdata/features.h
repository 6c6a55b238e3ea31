/* SPDX-License-Identifier: GPL-2.0 */
/* The features of a perf.data that rtit writes. */
#ifndef RTIT_PERFDATA_FEATURES_H
#define RTIT_PERFDATA_FEATURES_H

#include <stdio.h>
#include "perfdata/writer.h"

/* Those that are known before the trace, and those that are known after it. */
#define EARLY_FEATURES                                                                          \
	(BIT(HEADER_HOSTNAME) | BIT(HEADER_OSRELEASE) | BIT(HEADER_ARCH) | BIT(HEADER_NRCPUS) | \
	 BIT(HEADER_CPUID))
#define LATE_FEATURES (BIT(HEADER_BUILD_ID) | BIT(HEADER_EVENT_DESC) | BIT(HEADER_AUXTRACE))

/* The contents of @feature, for the caller to free; NULL on ENOMEM. */
char *features__make(const struct writer *writer, enum perf_feature feature, size_t *size);

#endif

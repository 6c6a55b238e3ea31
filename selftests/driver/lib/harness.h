/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's harness, and one fixture for all of the driver's tests. */
#ifndef DRIVER_HARNESS_H
#define DRIVER_HARNESS_H

#include <kselftest_harness.h>

#include "support.h"

/* An emulated processor under a debug kernel is a thousand times slower than silicon. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 300

/* The skip has to leave the test, and only the harness's macro can do that from a helper. */
static inline void require(struct __test_metadata *_metadata, bool met, const char *otherwise)
{
	if (!met)
		SKIP(_exit(KSFT_SKIP), "%s", otherwise);
}

#define REQUIRE(met, otherwise) require(_metadata, met, otherwise)
#define REQUIRE_ROOT()		REQUIRE(!geteuid(), "needs root")
#define REQUIRE_IN_TREE()	REQUIRE(in_tree_type() >= 0, "the kernel's intel_pt PMU is absent")

static inline void require_lossless(struct __test_metadata *_metadata)
{
	struct perf_event_attr attr = lossless_attr();

	REQUIRE(event_try(&attr, 0, -1) != -EOPNOTSUPP, NO_LOSSLESS);
}

FIXTURE(rtit)
{
	struct perf_event_attr attr;
};

FIXTURE_SETUP(rtit)
{
	const char *missing = driver_missing();

	REQUIRE(!missing, missing);
	self->attr = trace_attr();
}

FIXTURE_TEARDOWN_PARENT(rtit)
{
	settings_restore();
}

#endif

#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The driver on 6.12: all of its kselftests beside the in-tree driver, and then in its place.
# shellcheck source=selftests/driver/suite.sh
. selftests/driver/suite.sh

if [ -n "${RTIT_LONG:-}" ]; then
	boot 6.12 skylake rtit 'all faults names reload,5'
	boot 6.12 nopt none nopt
else
	boot 6.12 skylake rtit 'all names'
fi
as_intel_pt 6.12 alderlake 'only,trace,ptwrite only,buffer,wraps,resumes_on_every_cpu'
tap_done

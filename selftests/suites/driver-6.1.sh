#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The driver on 6.1: with one ToPA entry beside the in-tree driver, and then in its place.
# shellcheck source=selftests/driver/suite.sh
. selftests/driver/suite.sh

if [ -n "${RTIT_LONG:-}" ]; then
	boot 6.1 broadwell rtit 'all reload,5'
	as_intel_pt 6.1 skylake 'faults only,lossless,sideband_loses_nothing'
else
	boot 6.1 broadwell rtit "only,buffer,wraps,honest_when_unread only,lossless,held_task_carries_on
		only,share,later_user_in_a_hardware_group_gets_ebusy reload,1"
fi
tap_done

#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# What ../emulator.sh leaves out. The checks that program the MSRs themselves do not depend on the
# kernel, so each profile needs them once. Linux's driver records on each profile on each kernel.

# shellcheck source=selftests/vm/tests/checks.sh
. selftests/vm/tests/checks.sh

for kernel in 6.1 6.12; do
	for cpu in broadwell goldmont alderlake alderlake-n sapphirerapids skylake; do
		check_profile
	done
	check_faults
	check_counters
done

kernel=6.1 cpu=skylake
check_time_and_filter
check_power
for cpu in broadwell goldmont alderlake; do
	check_branches user i386
	[ "$cpu" = broadwell ] || check_time_and_filter
done
cpu=goldmont
check_strictness
tap_done

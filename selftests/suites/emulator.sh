#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The emulated processor is right. long/emulator.sh takes these checks to the other guests.

# shellcheck source=selftests/vm/tests/checks.sh
. selftests/vm/tests/checks.sh

check_libipt
check_branches user i386
if [ -z "${RTIT_LONG:-}" ]; then
	check_strictness
	tap_done
	exit
fi

check_fib
kernel=6.1
check_fib
check_libipt
check_branches user i386
kernel=6.12
check_time_and_filter
check_power
for cpu in broadwell goldmont alderlake sapphirerapids alderlake-n; do
	check_libipt
done
check_profile
for cpu in skylake broadwell alderlake; do
	check_strictness
done
tap_done

#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# rtitd: what needs no PT processor here, and the rest in the guest.
. selftests/lib/tap.sh

# guest KERNEL DRIVER [PART]...
guest() {
	tap_nested "$1 $2" selftests/vm/run --kernel "$1" --driver "$2" -- \
		selftests/daemon/guest.sh "${@:3}"
}

tap_nested host selftests/daemon/host.sh
if [ -n "${RTIT_LONG:-}" ]; then
	guest 6.12 rtit
	guest 6.12 rtit nginx_workers soak
	guest 6.12 rtit python_scrape
	guest 6.1 rtit counting cpus_and_cgroups clients triggers flight_recorder killed access
	guest 6.1 rtit descendants budget
	guest 6.1 intel_pt whole_cpus descendants budget
else
	guest 6.12 rtit counting
fi
tap_done

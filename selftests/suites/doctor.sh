#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# rtit doctor, on made-up machines and in the guest; and what make install lays out.
. selftests/lib/tap.sh

tap_nested files selftests/install/doctor-files.sh
tap_nested guest selftests/vm/run -- selftests/install/doctor-guest.sh
tap_nested install selftests/install/layout.sh
if [ -n "${RTIT_LONG:-}" ]; then
	tap_fails 'a guest without PT' 1 'a hypervisor that hides Intel PT' \
		selftests/vm/run --cpu nopt -- rtit doctor
	tap_fails 'tracing without PT' 125 'no Intel PT.*make demo' \
		selftests/vm/run --cpu nopt --driver none -- rtit stat -- true
	tap_check 'firmware that traces' grep -q 'debugger or firmware' \
		<(selftests/vm/run --fault firmware=1 -- rtit doctor 2>&1)
fi
tap_done

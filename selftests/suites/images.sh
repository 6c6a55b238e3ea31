#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Code and names in the guest: libraries, JITs, containers, changed files and the kernel.
. selftests/lib/tap.sh

if [ -n "${RTIT_LONG:-}" ]; then
	tap_nested 6.12 selftests/vm/run --kernel 6.12 -- selftests/images/guest.sh
	tap_nested 6.1 selftests/vm/run --kernel 6.1 -- selftests/images/guest.sh
else
	tap_nested 6.12 selftests/vm/run --kernel 6.12 -- selftests/images/guest.sh libraries
fi
tap_done

#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# No trace is lost by default, however slow the decoder, and every loss is reported.
. selftests/lib/tap.sh

work=$(realpath "$(mktemp -d build/backlog.XXXXXX)")
trap 'rm -rf "$work"' EXIT

# guest KERNEL DRIVER [PART]...
guest() {
	tap_nested "$1 $2" selftests/vm/run --kernel "$1" --driver "$2" -- \
		selftests/backlog/guest.sh "${@:3}"
}

tap_check "a recording to play" selftests/vm/run --append vdso=0 -- selftests/bench/record "$work" tiny+untimed
if [ -n "${RTIT_LONG:-}" ]; then
	tap_nested host selftests/backlog/host.sh "$work/tiny+untimed.data"
	tap_nested guest selftests/vm/run -- selftests/backlog/host.sh "$work/tiny+untimed.data" cgroup
	guest 6.12 rtit
	guest 6.1 rtit
	guest 6.12 intel_pt
else
	tap_nested host selftests/backlog/host.sh "$work/tiny+untimed.data" file record
fi
tap_done

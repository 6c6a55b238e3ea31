#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# perf.data as perf writes it, now and in the past.
. selftests/lib/tap.sh

old=${RTIT_TRACES:-../shared/traces}/perf-4.14/perf.data

# The bytes, the gaps and rtit's status.
totals() {
	build/rtit stat --json -i "$1" 2>/dev/null | jq -j '"\(.trace_bytes) \(.gaps) "'
	echo "${PIPESTATUS[0]}"
}

if [ -e "$old" ]; then
	# perf script -D shows two chunks of trace, of these sizes.
	tap_equal "perf 4.14" "$((0x2fd0 + 0x21a00)) 0 0" "$(totals "$old")"
	# Its second chunk of trace starts at 0x77b8.
	tap_equal "what there is of a truncated copy" "$((0x2fd0 + 1000)) 1 1" \
		"$(totals <(head -c $((0x77b8 + 1000)) "$old"))"
else
	tap_skip "perf 4.14" "there is no $old"
fi

for kernel in 6.1 ${RTIT_LONG:+6.12}; do
	tap_nested "$kernel perf" selftests/vm/run --kernel "$kernel" --driver intel_pt -- \
		selftests/record/perf.sh
done
tap_done

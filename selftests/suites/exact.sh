#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The whole, from the module to the counts, on both kernels with RTIT_LONG.
work=$(realpath "$(mktemp -d build/exact.XXXXXX)")
top=$PWD
# shellcheck source=selftests/record/lib.sh
. selftests/record/lib.sh
trap 'rm -rf "$work" "$HOME"' EXIT
PATH=$top/build:$PATH

for kernel in 6.12 ${RTIT_LONG:+6.1}; do
	rm -f "$work"/*
	tap_nested "$kernel" env -C "$top" selftests/vm/run --kernel "$kernel" -- \
		selftests/exact/guest.sh "$work"
	tap_equal "$kernel: a recording of fib(30) has its calls" "2692537 0 0" \
		"$(calls fib -i "$work/fib.data")"
	tap_equal "$kernel: perf finds the same" "2692537 0" "$(perf_calls fib "$work/fib.data")"
	tap_equal "$kernel: python3 decodes outside the guest, vDSO included" \
		"$(<"$work/clock.truth") 0 true" "$(tap_must rtit profile --format json -i "$work/clock.data" |
			jq -r '"\(.instructions) \(.errors) \(any(.functions[]; .object == "[vdso]"))"')"
done

tap_equal "the library's example names the busiest function" "2692537 calls  fib" \
	"$(tap_must "$top/build/examples/busiest" "$work/fib.data" |
		grep -om 1 '[0-9]* calls .*')"
tap_fails "and says why it cannot" 1 'none' "$top/build/examples/busiest" none
for library in librtit.{a,so}; do
	tap_equal "$library exports its public names and no others" rtit_ \
		"$(tap_must nm -g --defined-only "$top/build/$library" |
			awk '$2 ~ /^[A-Z]$/ && $3 !~ /^LIBRTIT/ { sub(/^rtit_.*/, "rtit_", $3); print $3 }' | sort -u)"
done
tap_done

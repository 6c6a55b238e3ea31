# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# What the driver's suites share. Source this at the top of the tree.

# shellcheck source=selftests/lib/tap.sh
. selftests/lib/tap.sh

# The guest can write only below its working directory.
scratch=$(mktemp -d build/driver-suite.XXXXXX)
trap 'rm -rf "$scratch"' EXIT

# A guest on which a timer tick takes most of the time between two gets nothing else done. After
# "slow_clocks N", every clock of the guests that follow runs at 1/N of the host's speed.
launcher=(selftests/vm/run)
slow_clocks() {
	launcher=(faketime -m -f "+0 x$(awk "BEGIN { print 1 / $1 }")" selftests/vm/run)
}

# boot KERNEL CPU DRIVER JOBS [OPTION]...: JOBS are words for selftests/driver/guest.
boot() {
	# shellcheck disable=SC2086 # a list
	tap_nested "$1 $2 $3" "${launcher[@]}" --kernel "$1" --cpu "$2" --driver "$3" --timeout 1800 \
		"${@:5}" -- selftests/driver/guest $4
}

# as_intel_pt KERNEL CPU JOBS: also, stock perf records and decodes fib(30). No core event exists in
# such a guest, so the driver has to acknowledge its own interrupts.
as_intel_pt() {
	rm -f "$scratch/perf.data"
	boot "$1" "$2" rtit-as-intel_pt "perf_record,$scratch/perf.data $3"
	tap_equal "$1 $2 rtit-as-intel_pt: perf decodes each call of fib(30)" 2692537 \
		"$(perf script -f -i "$scratch/perf.data" --itrace=c -F ip,addr,sym | grep -c '=>.* fib$')"
}

# build TARGET...: for what only one suite needs. Ends the suite if it fails.
build() {
	tap_check "build $*" env -u MAKEFLAGS make -s "$@"
	[ "$tap_failed" -eq 0 ] || { tap_done; exit 1; }
}

# shut_down KERNEL HOW EXPECTED: each CPU's TraceEn when the kernel has ended in that way.
shut_down() {
	tap_equal "$1: TraceEn after $2" "$3" "$(tap_must "${launcher[@]}" --kernel "$1" --shutdown --timeout 120 -- \
		selftests/driver/guest "shutdown,$2" | cut -d ' ' -f 2 | xargs)"
}

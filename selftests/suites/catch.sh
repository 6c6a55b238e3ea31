#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Triggers, snapshots and the answers of rtit catch.
. selftests/lib/tap.sh

# guest KERNEL DRIVER CPU PART...
guest() {
	tap_nested "$1 $2 $3" selftests/vm/run --kernel "$1" --driver "$2" --cpu "$3" -- \
		selftests/catch/guest.sh "${@:4}"
}

# wrong REGEX ARG...
wrong() {
	tap_fails "wrong usage: catch ${*:2}" 2 "$1" build/rtit catch "${@:2}"
}

wrong 'time and its unit' --slower-than f=5 -p 1
wrong 'time and its unit' --slower-than f -p 1
wrong 'time and its unit' --stuck f -p 1
wrong 'goes with --capture' --triggered -i perf.data
wrong 'names no function' --on ' ' -p 1
wrong 'names no file' --on f@ -p 1
wrong 'count from #1' --on 'f#0' -p 1
wrong 'a provider and a name' --on-usdt probe -p 1
wrong 'time and its unit' --min-interval -1s -p 1
wrong 'must be a file' -o - -p 1
wrong 'need a running target' --on f -i perf.data
wrong "from 'rtit start'" --on f --capture 1
wrong 'cannot be --lossless' --lossless -p 1
wrong 'at most 16' --on=f{1..17} -p 1

must=(slow exception smash kill hangs real_stacks stuck)
rest=(
	probes refusals exits calls limits
	slow_elsewhere crashes targets short_buffer perf journal probes_more go
	clones redis redis_unnamed containers timeout long_nops
)
if [ -n "${RTIT_LONG:-}" ]; then
	make -s build/workloads/grow
	guest 6.1 rtit skylake "${must[@]}" probes calls go rearm
	guest 6.12 rtit skylake "${must[@]}" "${rest[@]}"
	guest 6.12 intel_pt skylake slow smash probes limits hangs real_stacks stuck
	guest 6.1 rtit broadwell smash probes
	guest 6.12 rtit broadwell probes_in_child
	make -s build/kernels/newest/rtit.ko
	# Without CMPXCHG16B, which the emulator lacks, only a debug cache can hold BPF's task storage.
	tap_nested newest selftests/vm/run --kernel newest --append 'slab_debug=F,kmalloc*' -- \
		selftests/catch/guest.sh long_nops trampoline probes calls
else
	guest 6.1 rtit skylake slow smash
fi
tap_done

#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# In a guest with intel_pt: each form of perf.data that stock perf writes, as rtit reads it.
. selftests/record/lib.sh

perf_record() {
	rm -rf "./$1"
	perf record -N --no-bpf-event -o "$1" "${@:2}" 2>errors
}

# form NAME OPTION...: fib(15) with those options.
form() {
	perf_record form "${@:2}" -- "$fib" 15 >/dev/null
	tap_equal "$1" "1973 0 0" "$(calls fib -i form)"
}

# as_perf NAME FILE FUNCTION: rtit finds the calls that perf does, and there are some.
as_perf() {
	local expected

	expected=$(perf_calls "$3" "$2")
	[ "${expected% *}" -gt 0 ] || expected=
	tap_equal "$1" "${expected% *}" "$(calls "$3" -i "$2" | cut -d ' ' -f 1)"
}

form "a file" -e intel_pt//u
tap_equal "a file through a pipe" "1973 0 0" "$(calls fib -i <(cat form))"
form "compressed records" -e intel_pt//u -z

perf_record snapshots -e intel_pt//u -Se -m,128K -- taskset -c 1 "$pester" 20 mark USR2 nap 20 mark \
	USR2 nap mark 300 mark
tap_equal "snapshots, less their overlap, with a gap only before the one that wrapped" "3000 0 1" \
	"$(calls mark -i snapshots)"

perf_record plain -e cpu-clock -- true
tap_fails "no trace in it" 1 'holds no Intel PT trace; record' rtit stat -i plain

if [ -n "${RTIT_LONG:-}" ]; then
	perf_record - -e intel_pt//u -- taskset -c 1 "$pester" mark 3000 mark | tee piped |
		calls mark -i - >result
	tap_equal "a pipe, and the same saved to a file" "2000 0 0, 2000 0 0" \
		"$(<result), $(calls mark -i piped)"

	perf_record samples --aux-sample=8192 -e '{intel_pt/psb_period=0/u,cycles/period=3000000/u}' \
		-- "$fib" 24 >/dev/null
	as_perf "AUX samples" samples fib

	perf_record gap -e intel_pt//u -m,64K -- taskset -c 1 "$pester" nap mark nap STOP 200 CONT
	tap_equal "a full buffer is a gap, and no error" "1000 0 1" "$(calls mark -i gap)"

	{ perf_record killed -e intel_pt//u -m,256K -- "$pester" mark 100 nap nap KILL; } 2>/dev/null
	tap_equal "a killed perf" "1000 0 1" "$(calls mark -i killed)"

	form "a buffer a thread, with no times" -e intel_pt//u --per-thread
	form "several events with different samples" -e cpu-clock/call-graph=fp/u -e intel_pt//u \
		-e page-faults:u -d
	form "build IDs in mappings" -e intel_pt//u --buildid-mmap
	form "all CPUs" -e intel_pt//u -a -m,16M
	form "its description last" -e intel_pt//u --tail-synthesize --per-thread
	form "no TSC" -e intel_pt/tsc=0,mtc=0/u --per-thread
	form "a directory, with the kernel" -e intel_pt// --kcore
	perf_record - -z -e intel_pt//u -- "$fib" 15 | calls fib -i - >result
	tap_equal "a compressed pipe" "1973 0 0" "$(<result)"
	perf_record - -e intel_pt//u -e sched:sched_process_exit -- "$fib" 15 | calls fib -i - >result
	tap_equal "a pipe with tracepoint formats" "1973 0 0" "$(<result)"
	perf_record - --aux-sample=8192 -e '{intel_pt/psb_period=0/u,cpu-clock/period=200000/u}' \
		-- "$fib" 22 >samples
	tap_check "AUX samples in the pipe form have calls" grep '^[1-9]' <(calls fib -i samples)
	tap_equal "AUX samples from a pipe" "$(calls fib -i samples)" "$(calls fib -i <(cat samples))"
fi
tap_done

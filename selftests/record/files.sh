#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# files.sh DIR: in a guest, what rtit record writes, as rtit and stock perf read it. It leaves a
# trace in DIR for the host.
# shellcheck disable=SC2016
keep=$(realpath "$1")
. selftests/record/lib.sh

# both NAME FILE FUNCTION CALLS
both() {
	tap_equal "$1, to rtit and to perf" "$4 0 0, $4 0" \
		"$(calls "$3" -i "$2"), $(perf_calls "$3" "$2")"
}

# Linux 6.1 may report no build ID for a program in the tree that the host shares.
cp "$fib" /dev/shm
tap_must rtit record -- /dev/shm/fib 15 >/dev/null 2>&1
both "a command" perf.data fib 1973
tap_equal "perf lists its build ID" "$(readelf -n "$fib" | awk '/Build ID/ { print $3 }')" \
	"$(perf buildid-list 2>&1 | awk '$2 == "/dev/shm/fib" { print $1 }')"

cp perf.data first
tap_fails "a missing command" 127 no-such-command rtit record -o perf.data -- no-such-command
tap_fails "an unknown term" 125 no_such_term rtit record -o perf.data -e /no_such_term/ -- true
tap_check "a failed start leaves the old file" cmp first perf.data
tap_equal "and nothing else" ".debug errors first perf.data" "$(shopt -s dotglob && echo *)"
record perf.data --per-thread -e /cyc,noretcomp/ -- "$fib" 10
both "a buffer a thread" perf.data fib 177
tap_check "the file that it replaced is kept" cmp first perf.data.old
mkdir -p precious/things
tap_fails "another directory is left alone" 125 'not a perf.data' rtit record -o precious -- true

record "$keep/threads.data" -- "$crowd" ready "$fib"
both "threads, a child and the vDSO" "$keep/threads.data" chore 5000

tap_must rtit record -o - -- "$fib" 15 2>/dev/null | tee piped | calls fib -i - >result
tap_equal "the pipe form, to rtit and to perf" "1973 0 0, 1973 0" \
	"$(<result), $(perf_calls fib - < <(cat piped))"

record filtered --filter "filter fib @ $fib" -- "$fib" 15
# The first call is made outside the filter: rtit counts the entry, and perf sees no call.
tap_equal "a filter, to rtit and to perf" "1973 0 0, 1972 0" \
	"$(calls fib -i filtered), $(perf_calls fib filtered)"

{ rtit record -o killed -- "$pester" mark nap nap KILL mark >/dev/null; } 2>/dev/null
tap_equal "kill -9 leaves what was written, to rtit and to perf" "1000 0 1, 1000 0" \
	"$(calls mark -i killed), $(perf_calls mark killed)"
tap_check "and rtit says why the end is missing" grep -q 'unfinished.*killed' errors

record kernel -e //uk -- "$fib" 10
tap_check "a trace of the kernel is a directory" test -s kernel/kcore_dir/kcore
tap_equal "that holds the kernel's code" "1 0 0" "$(calls do_exit -i kernel)"
if [ -n "${RTIT_LONG:-}" ]; then
	both "the kernel" kernel do_exit 1
	record kernel -- true
	record kernel -- true
	tap_check "a file replaces a directory" test -f kernel -a -f kernel.old

	record sampled --sample 'cpu-clock/period=1000000/P' -- "$pester" 100 mark
	both "a sampling event beside the trace" sampled mark 1000
	tap_check "perf shows its samples" \
		grep -q 'cpu-clock.* spin' <(perf script -i sampled --itrace=e -F event,ip,sym)
	record precise --sample cycles:P -- true
	tap_equal ":P asks for max_precise" "$(rtit caps --json | jq '[.max_precise, 0] | max')" \
		"$(perf evlist -v -i precise | awk -F 'precise_ip: ' '/^cycles:P/ { print $2 + 0 }')"

	# The second snapshot overlaps the first, and the last is a lap later.
	record snapshots --snapshot -m 128K -- taskset -c 1 "$pester" 20 mark USR2 nap 20 mark USR2 nap \
		mark 300 mark
	tap_equal "snapshots, to rtit and to perf" "3000 0 1, 3000 0" \
		"$(calls mark -i snapshots), $(perf_calls mark snapshots)"

	mkdir small
	mount -t tmpfs -o size=300K none small
	tap_fails "a full disk" 125 'No space left.*free some space' \
		rtit record -o small/full -- "$pester" mark nap nap 2000 nap
	tap_equal "leaves what was written, to rtit and to perf" "1000 0 1, 1000 0" \
		"$(calls mark -i small/full), $(perf_calls mark small/full)"
fi
tap_done

#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# capture.sh [PART]...: in a guest with two CPUs, trace each kind of target over the PMU it has.
# shellcheck disable=SC2016,SC2317
. selftests/record/lib.sh

pmu=intel_pt
[ ! -e /sys/bus/event_source/devices/rtit ] || pmu=rtit

# with_crowd ARG...: run rtit on a waiting crowd. The CMD that times the capture opens its gate.
with_crowd() {
	local pid

	rm -f ready gate
	mkfifo gate
	"$crowd" ready gate &
	pid=$!
	wait_for test -e ready
	tap_must rtit "${@/PID/$pid}" -- \
		sh -c 'echo >gate; while grep -qs "^State:.[^Z]" /proc/$0/status; do sleep 0.2; done' \
		"$pid" 2>errors
}

part_targets() {
	local profile=(profile --format json) pid

	tap_equal "a command" "1973 0 0" "$(calls fib -- "$fib" 15)"
	tap_equal "the children of a command" "2150 0 0" \
		"$(calls fib -- sh -c '"$0" 15 & "$0" 10; wait' "$fib")"
	tap_equal "a buffer a thread" "1973 0 0" "$(calls fib --per-thread -- "$fib" 15)"
	tap_equal "-p follows old and new threads, and children" "5000 0 0" \
		"$(with_crowd "${profile[@]}" -p PID | summarise chore)"
	tap_equal "-p --per-thread follows the old threads only" "3000 0 0" \
		"$(with_crowd "${profile[@]}" -p PID --per-thread | summarise chore)"
	with_crowd record -o all -a
	tap_equal "-a" "5000 0 0" "$(calls chore -i all)"
	# On CPU 1, rtit would trace its own decoding.
	tap_equal "-C traces its CPU only, with sideband from the other" "177 0 0" \
		"$(tap_must taskset -c 0 rtit "${profile[@]}" -C 1 -- \
			sh -c '"$0" 15; taskset -c 1 "$0" 10' "$fib" 2>errors | summarise fib)"

	# Until a controller is enabled, new cgroups do not get perf_event either.
	echo +pids >/sys/fs/cgroup/cgroup.subtree_control
	mkdir /sys/fs/cgroup/traced
	tap_equal "--cgroup traces its members only" "177 0 0" "$(calls fib --cgroup traced -- sh -c \
		'"$0" 15; echo $$ >/sys/fs/cgroup/traced/cgroup.procs; exec "$0" 10' "$fib")"

	mkfifo fib-gate
	"$fib" 15 fib-gate >/dev/null &
	pid=$!
	rtit record -o attached -p "$pid" 2>errors &
	wait_for test -e attached
	echo >fib-gate
	tap_must wait $!
	wait
	tap_equal "-p ends with its process" "1973 0 0" "$(calls fib -i attached)"
}

part_options() {
	local filter="filter mark @ $pester"

	tap_equal "-e, in any case and spacing" "1973 0 0" \
		"$(calls fib -e " ${pmu^^}/CYC, noretcomp ,psb_period = 0/U" -- "$fib" 15)"
	record filtered --filter "$filter" -- "$pester" 20 mark
	tap_equal "--filter keeps the 5 instructions of each call, and no more" "5000 0" \
		"$(tap_must rtit stat --json -i filtered | jq -r '"\(.instructions) \(.errors)"')"
	tap_equal "a live snapshot holds the end only" "1000 0 0" \
		"$(stay_on_cpu 1 && calls mark --snapshot -m 64K -- "$pester" mark 200 mark)"
}

is_zombie() {
	grep -qs "^[0-9]* ($1) Z" /proc/[0-9]*/stat
}

# A stopped reader lets the ring fill. With intel_pt, the kernel treats CPU 0 unlike the others.
part_gaps() {
	local steps=(STOP 200 CONT nap nap 20 mark) cpus=(0 1) cpu lossy=(-m 64K)

	[ "$pmu" = intel_pt ] || lossy+=(-e /lossless=0/u)
	[ "$pmu" = intel_pt ] || [ -n "${RTIT_LONG:-}" ] || cpus=(1)
	for cpu in "${cpus[@]}"; do
		record gap "${lossy[@]}" -- taskset -c "$cpu" "$pester" nap "${steps[@]}"
		tap_check "record says that trace was lost on CPU $cpu" grep -q 'trace was lost' errors
		tap_equal "and goes on" "1000 0 lost" "$(calls mark -i gap | sed 's/ [1-9]$/ lost/')"
		tap_equal "a live source reports a gap on CPU $cpu and goes on" "1000 0 lost" \
			"$(calls mark "${lossy[@]}" -- taskset -c "$cpu" "$pester" nap "${steps[@]}" |
				sed 's/ [1-9]$/ lost/')"
	done
	# Here the ring is still full when the command ends, so the kernel never says so.
	rtit record -o crowded "${lossy[@]}" -- taskset -c 1 "$pester" STOP maps 2>errors &
	wait_for is_zombie pester
	kill -CONT $!
	tap_must wait $!
	tap_check "record says that records were lost" grep -q 'records.*were lost' errors
	tap_equal "and so does the file" true \
		"$(tap_must rtit stat --json -i crowded 2>errors | jq 'any(.problems[]; .kind == "lost_sideband")')"

	if [ "$pmu" = rtit ]; then
		tap_equal "--lossless waits for a slow reader" "1000 0 0" \
			"$(calls mark --lossless -m 32K -- "$pester" 1000 mark)"
	else
		tap_fails "--lossless names the module" 125 'needs the rtit module.*modprobe' \
			rtit stat --lossless -- true
	fi
}

part_status() {
	local pid

	tap_fails "CMD's status is passed on" 7 '^$' rtit stat -- sh -c 'exit 7'
	tap_fails "so is its death" 139 '' rtit stat -- sh -c 'kill -SEGV $$'
	sleep 1 &
	tap_fails "a CMD that times a target may outlive it" 7 '' \
		rtit stat -p $! -- sh -c 'sleep 2; exit 7'
	tap_fails "a CMD that is not there" 127 'cannot run no-such.*PATH' rtit stat -- no-such
	tap_fails "CMD's output keeps out of the result" 0 '^55$' rtit stat -- "$fib" 10
	tap_equal "but stays where it is with -o" 55 "$(tap_must rtit stat -o result -- "$fib" 10)"

	rtit profile --format json -o interrupted -- sh -c '"$0" 15; : >ran; exec sleep 60' "$fib" \
		>/dev/null &
	pid=$!
	wait_for test -e ran
	kill -INT "$pid"
	wait "$pid"
	tap_equal "Ctrl-C ends CMD and keeps the result" "143 1973 0 0" \
		"$? $(summarise fib <interrupted)"
}

as_nobody() {
	setpriv --reuid 65534 --regid 65534 --clear-groups "$@"
}

part_refusals() {
	local paranoid=/proc/sys/kernel/perf_event_paranoid

	tap_fails "no such process" 1 'no process 999999; check' rtit stat -p 999999
	tap_fails "no such CPU" 1 'CPU 9 is absent' rtit stat -C 9
	tap_fails "no such cgroup" 1 'cannot open the cgroup none' rtit stat --cgroup none
	tap_fails "not a cgroup" 1 'not a cgroup' rtit stat --cgroup /dev/shm
	tap_fails "what the processor lacks" 125 'ptw=1; see ptwrite' rtit stat -e /ptw/ -- true
	tap_fails "too many filters" 125 'has 3 ranges.*takes 2' rtit stat \
		--filter "filter mark@$pester,filter spin@$pester,filter main@$pester" -- true
	[ "$pmu" = rtit ] ||
		tap_fails "no module" 125 'not loaded.*modprobe rtit' rtit stat -e rtit//u -- true

	rtit record -o holder -a 2>/dev/null &
	wait_for test -e holder
	tap_fails "PT is busy" 1 'PT is busy.*stop that one' rtit stat -a
	rtit stat --json -- "$fib" 20 >result 2>errors
	tap_check "a command that cannot get PT is not passed off as traced" grep -q 'PT.*busy' errors
	kill $!
	tap_must wait $!

	# The checkout may be closed to other users.
	cp "$(command -v rtit)" "$fib" .
	chmod 777 .
	echo 3 >$paranoid
	tap_fails "no permission" 125 'paranoid is 3; run as root.*paranoid=2' \
		as_nobody ./rtit stat -- true
	echo 2 >$paranoid
	tap_fails "no permission for the kernel" 125 'paranoid=1' as_nobody ./rtit stat -e //k -- true
	tap_fails "no permission for all CPUs" 1 'paranoid=0' as_nobody ./rtit stat -a
	tap_fails "another user's process" 1 'process 1; run as its owner' as_nobody ./rtit stat -p 1
	tap_fails "too much locked memory" 125 'more memory than you may lock.*ulimit -l' \
		as_nobody ./rtit stat -m 64M -- true
	cp "$pester" setuid
	chmod 4755 setuid
	tap_fails "a set-user-ID command runs to its end, and rtit says why it lost it" 0 \
		'setuid. was not traced.*set-user-ID' as_nobody ./rtit record -o /dev/null -- ./setuid nap
	tap_equal "the default shrinks to what may be locked" "1973 0 0" "$(as_nobody \
		prlimit --memlock=0 ./rtit profile --format json -- ./fib 15 2>errors | summarise fib)"
}

[ $# -gt 0 ] || set -- targets options gaps status refusals
for part; do
	"part_$part"
done
tap_done

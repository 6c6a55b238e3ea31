#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# guest.sh [PART]...: in a guest with two CPUs, nothing goes missing, or else the result says so.
# shellcheck disable=SC2016,SC2317
workloads=$PWD/build/workloads
# shellcheck source=selftests/record/lib.sh
. selftests/record/lib.sh

pmu=intel_pt
[ ! -e /sys/bus/event_source/devices/rtit ] || pmu=rtit

# start_crew CALLS: a process that waits for a byte on descriptor 3, and then answers on 4.
start_crew() {
	rm -f orders reports
	mkfifo orders reports
	taskset -c 1 "$workloads/crew" 1 "$1" orders >reports &
	crew=$!
	exec 4<reports 3>orders
}

# Its main thread waits for trace, or has already decoded some and is blocked on its output.
is_tracing() {
	grep -qsx rtit-reader /proc/"$1"/task/*/comm && grep -qsE 'futex|pipe_write' /proc/"$1"/wchan
}

# stall ARG...: rtit script, whose first write blocks until "unstall". It shares its CPU with the
# target, since the emulator runs each CPU for 100 ms at a time.
stall() {
	rm -f pipe
	mkfifo pipe
	exec 5<>pipe
	head -c 65536 /dev/zero >&5
	taskset -c 1 rtit script --strict --itrace=ce -F addr,sym -o pipe "$@" >/dev/null 2>errors 3>&- 4<&- 5>&- &
	tracer=$!
	wait_for is_tracing "$tracer"
}

# unstall FUNCTION: sets "result" to the function's calls and rtit's status.
unstall() {
	exec 6<pipe 5>&-
	result=$(grep -ac " $1\$" <&6)
	exec 6<&-
	wait "$tracer"
	result+=" $?"
}

# stalled_crew ARG...: a process that rtit has attached to does all its work meanwhile.
stalled_crew() {
	start_crew 60000
	stall -e /noretcomp/u -m 128K -p "$crew" "$@"
	# So small a ring fills within one time slice, so rtit must always preempt the target.
	tap_must chrt --all-tasks --fifo -p 1 "$tracer"
	printf . >&3
	tap_check "the target is not held${1:+ with $*}" read -rt 60 -u 4
	exec 3>&- 4<&-
	wait "$crew"
	unstall chore
}

part_stalled() {
	stalled_crew
	tap_equal "a decoder that is blocked loses nothing" "60000 0" "$result"
	stalled_crew --backlog 0
	tap_equal "without a backlog it does, and --strict says so" 3 "${result#* }"
	tap_check "with advice" grep -q 'trace was lost.*raise --backlog' errors

	stall -- sh -c '"$0" 3; sleep 0.5; cp "$0" gone; ./gone 15; sleep 1; rm gone; touch ended' "$fib"
	wait_for test -e ended
	unstall fib
	tap_equal "a program that is deleted meanwhile still decodes" "$((1973 + 5)) 0" "$result"
}

is_held() {
	grep -qs wait_for_reader "/proc/$(pgrep -x "$1")"/task/*/wchan
}

part_held() {
	local steps=(STOP 200 mark) status=0

	if [ "$pmu" != rtit ]; then
		tap_skip "a CMD waits as a last resort" "only the rtit module can hold a task"
		return
	fi
	rtit profile -g --strict --format json -m 64K -o result -- "$pester" "${steps[@]}" 2>errors &
	wait_for is_held pester
	sleep 1
	kill -CONT $!
	wait $! || status=$?
	tap_equal "a CMD waits as a last resort, and the result is exact" "1000 0 0 0" \
		"$(summarise mark <result) $status"
	tap_equal "the time is reported, and is apart from [untraced]" "true true true" "$(jq -r '
		def time(f): .functions[] | select(.name == f).self_time_ns;
		"\(.held_ns > 1e9) \((time("[held]") / .held_ns - 1 | fabs) < 0.05) \(time("[untraced]") < 1e9)"' result)"
	tap_check "also as a warning" grep -q 'were held for' errors

	rtit record -o held.data -m 64K -- "$pester" "${steps[@]}" 2>errors &
	wait_for is_held pester
	kill -CONT $!
	tap_must wait $!
	tap_check "record reports it" grep -q 'were held for' errors
	tap_check "and so does its timeline" grep -q '"\[held\]"' \
		<(tap_must rtit timeline --format json -i held.data 2>/dev/null)

	rtit stat -m 64K -- sh -c 'kill -STOP $PPID; "$@"; touch survived' sh \
		"$workloads/spray" 1 1000000 >/dev/null &
	tap_check "a stopped rtit holds its CMD" wait_for is_held spray
	kill -9 $!
	wait $! 2>/dev/null
	tap_check "kill -9 leaves no task held" timeout 9 sh -c 'until [ -e survived ]; do sleep 0.1; done'
}

part_exec() {
	local named='process [0-9]+ \(setuid\) was not traced from its exec on.*as root.* -a'

	cp "$fib" setuid
	chown nobody setuid
	chmod 4755 setuid
	tap_fails "a set-user-ID program is named, and fails --strict" 3 "$named" \
		sh -c 'rtit stat --strict -- ./setuid 15 >&2'
	tap_equal "as a child too" "false untraced_process" "$(tap_must rtit stat --json -- sh -c './setuid 3; :' \
		2>/dev/null | jq -r '"\(.exact) \(.problems[].kind)"')"
	tap_fails "record names it" 3 "$named" rtit record --strict -o setuid.data -- ./setuid 15
	tap_equal "and so does its file" false "$(tap_must rtit stat --json -i setuid.data 2>/dev/null | jq .exact)"
	tap_equal "root traces it as advised" 1973 "$(calls fib -a -- ./setuid 15 | cut -d ' ' -f 1)"
	tap_fails "a CMD's own status comes first" 7 '' rtit stat --strict -- sh -c './setuid 3; exit 7'
	tap_check "an exact result passes" rtit stat --strict -- "$fib" 3
}

# A shell with two children, which each run fib(15) when their gates open. Sets parent and children.
start_family() {
	rm -f gate1 gate2 finished
	mkfifo gate1 gate2
	sh -c '"$0" 15 gate1 & "$0" 15 gate2 & wait; touch finished' "$fib" >/dev/null &
	parent=$!
	exec 3>gate1 4>gate2
	mapfile -t children < <(pgrep -P "$parent")
}

run_family=(sh -c 'echo >&3; echo >&4; until [ -e finished ]; do sleep 0.1; done')

part_attach() {
	start_family
	tap_equal "-p leaves out the descendants that exist" "0 0 0" \
		"$(calls fib -p "$parent" -- "${run_family[@]}")"
	tap_check "and says so" grep -q '2 descendants already.*--descendants' errors
	start_family
	tap_equal "--descendants includes them" "3946 0 0" \
		"$(calls fib --descendants -p "$parent" -- "${run_family[@]}")"
	start_family
	tap_equal "-p takes a list, more than once" "3946 0 0" \
		"$(calls fib -p "${children[0]}, $parent" -p "${children[1]},$parent" -- "${run_family[@]}")"

	start_family
	rtit stat -p "${children[0]}" >/dev/null &
	wait_for is_tracing $!
	record family.data --descendants -p "$parent" -- "${run_family[@]}"
	tap_check "one that another tracer has is skipped with a warning" \
		grep -q "process ${children[0]} (fib) was not traced because another tracer" errors
	tap_equal "and the rest is traced, but not exact" "1973 false" "$(tap_must rtit profile --format json \
		-i family.data 2>/dev/null | jq -r '"\(.functions[] | select(.name == "fib").calls) \(.exact)"')"
	wait
}

part_handover() {
	local target

	mkfifo handover
	"$workloads/handover" handover &
	target=$!
	exec 3>handover
	taskset -c 1 rtit profile --strict --format folded -o result -p "$target" &
	tracer=$!
	wait_for is_tracing "$tracer"
	printf . >&3
	exec 3>&-
	wait "$tracer"
	tap_equal "a thread's trace stays in order after it gives its CPU to a sibling" \
		"0 ;move;wait_for_move;after_move" "$? $(grep -o ';move;.*after_move' result)"
}

part_swarm() {
	local swarm

	if [ "$pmu" != rtit ]; then
		tap_skip "--lossless on 50 busy threads" "only the rtit module can hold a task"
		return
	fi
	mkfifo gate
	"$workloads/swarm" 50 gate &
	swarm=$!
	exec 3>gate
	printf . >&3
	tap_equal "--lossless loses no sideband of 50 threads that start more" "0 true" \
		"$(tap_must rtit stat --json --lossless -p "$swarm" -- sleep 3 2>errors |
			jq -r '"\(.gaps) \(.instructions > 0)"')"
	exec 3>&-
	wait "$swarm"
}

count_nmis() {
	awk '$1 == "NMI:" { print $2 + $3 }' /proc/interrupts
}

part_interrupts() {
	local before

	before=$(count_nmis)
	tap_must rtit stat --json -o result -e /noretcomp/u -- "$workloads/spray" 1 16000000
	jq -r "\"$(($(count_nmis) - before)) NMIs for \(.trace_bytes) bytes\"" result | tap_note
	tap_equal "a CMD takes under 1,000 NMIs a GB" "true true" \
		"$(jq -r "\"\(.exact) \($(($(count_nmis) - before)) * 1e9 / .trace_bytes < 1000)\"" result)"
}

[ $# -gt 0 ] || set -- stalled held exec attach handover swarm interrupts
for part; do
	"part_$part"
done
tap_done

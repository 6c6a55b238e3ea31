#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# guest.sh DIR: live results against what the emulator really ran. Leaves recordings in DIR.
out=$(realpath "$1")
spray=$PWD/build/workloads/spray
text=$PWD/COPYING
# shellcheck source=selftests/record/lib.sh
. selftests/record/lib.sh

# Enough for over 100 MB of trace, or else 5.
drops=100000
least=5000000
if [ -n "${RTIT_LONG:-}" ]; then
	drops=2200000
	least=100000000
fi

# Let the process run only half of the time, until it is gone.
hinder() {
	while kill -STOP "$1"; do
		sleep 0.2
		kill -CONT "$1"
		sleep 0.2
	done 2>/dev/null
	tap_must wait "$1"
}

# is_true NAME BYTES: the result has the instructions that ran since $before, in at least BYTES.
is_true() {
	tap_equal "$1" "$(($(vm-truth) - before)) 0 0 true" "$(jq -r \
		"\"\(.instructions) \(.errors) \(.gaps) \(.trace_bytes >= $2)\"" result)"
	rm -f result
}

# wraps NAME CMD...: through a ring that is less than a tenth of the trace.
wraps() {
	before=$(vm-truth)
	tap_must rtit stat --json -o result -m 32K -- "${@:2}" >/dev/null
	is_true "$1 is counted exactly, through a ring that wraps" $((10 * 32768))
}

tap_equal "fib(30) makes 2,692,537 calls" "2692537 0 0" "$(calls fib -- "$fib" 30)"
wraps xz xz -c "$text"
if [ -n "${RTIT_LONG:-}" ]; then
	wraps sqlite3 sqlite3 :memory: \
		'with recursive n(i) as (select 1 union all select i + 1 from n limit 9000) select sum(i) from n'
	wraps python3 /usr/bin/python3 -S -c 'print(sum(i * i for i in range(20000)))'
fi

# Such a trace can be cut at joints only after the exec.
before=$(vm-truth)
tap_must rtit stat --json -o result -e /tsc=0,mtc=0/u --per-thread -- env xz -c "$text" >/dev/null
is_true "a trace without a clock is counted exactly, across exec" $((10 * 32768))

before=$(vm-truth)
rtit stat --json -o result -e /noretcomp/u -m 64K --lossless -- "$spray" 8 "$drops" &
hinder $!
is_true "--lossless loses nothing of 8 threads to a slow reader" "$least"

if [ -n "${RTIT_LONG:-}" ]; then
	# Each CPU must lose trace, then have more, then lose trace again.
	rtit script --itrace=qqie -F cpu -o result -e /noretcomp,lossless=0/u -m 64K -- \
		"$spray" 8 9999999999 2>errors &
	wait_for pgrep -x spray >/dev/null
	for _ in 1 2 3; do
		kill -STOP $!
		sleep 0.5
		kill -CONT $!
		sleep 1
	done
	kill $!
	wait $!
	tap_equal "SIGTERM ends the command, and rtit passes that on" 143 $?
	for cpu in 0 1; do
		tap_check "without it, CPU $cpu reports gaps and carries on" grep -Eq 'gap.*trace.*gap' \
			<(sed -n "s/.* cpu $cpu .*Lost trace data/gap/p; s/^\[00$cpu\].*/trace/p" result | xargs)
	done
fi

record fib.data -- "$fib" 30
before=$(vm-truth)
record clock.data -- /usr/bin/python3 -S -c 'import time; time.time()'
echo $(($(vm-truth) - before)) >clock.truth
cp fib.data clock.data clock.truth "$out"
tap_done

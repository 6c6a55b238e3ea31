#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# programs.sh COMMANDS PROGRAM...: in a guest, real programs with default options and no pacing,
# against what the emulator ran. COMMANDS is a list of stat, profile and timeline.
# shellcheck source=selftests/bench/workloads.sh
. selftests/bench/workloads.sh
# shellcheck source=selftests/record/lib.sh
. selftests/record/lib.sh

requests=20000

# Sets "target" for rtit.
prepare() {
	case $1 in
	redis)
		redis-server --port 0 --unixsocket redis.sock --save '' >/dev/null &
		redis=$!
		wait_for redis-cli -s redis.sock ping >/dev/null 2>&1
		target=(-p "$redis" -- redis-benchmark -s redis.sock -q -n "$requests" -P 16 -t 'set,get,lpush')
		;;
	make)
		for name in a b c d e f; do
			echo "int $name(int n) { return n < 2 ? n : $name(n - 1) + $name(n - 2); }" >"$name.c"
		done
		target=(-- make -sB -j4 CFLAGS=-O2 {a,b,c,d,e,f}.o)
		;;
	*)
		choose_workload "$1"
		target=(-- "${command[@]}")
		;;
	esac
}

for program in "${@:2}"; do
	prepare "$program"
	for name in $1; do
		case $name in
		stat) options=(--json) ;;
		profile) options=(-g --format json) ;;
		timeline) options=(--format json) ;;
		esac
		before=$(vm-truth)
		rtit "$name" --strict "${options[@]}" -o result "${target[@]}" >/dev/null 2>errors
		status=$?
		[ "$status" -eq 0 ] || tap_note <errors
		tap_equal "$name of $program is exact, and has all that ran" \
			"0 true $(($(vm-truth) - before))" "$status $(jq -r '"\(.exact) \(.instructions)"' result)"
		# The emulator's count has only what ran while tracing was on; this has the rest.
		[ "$program $name" != "redis profile" ] ||
			tap_equal "and every request" "$requests 0 0" "$(summarise lpushCommand <result)"
	done
	[ "$program" != redis ] || kill "$redis"
done
tap_done

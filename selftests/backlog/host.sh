#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# host.sh RECORDING [PART]...: the backlog under pressure, with the recording played into a ring.
# The decoder is blocked until all has been played. The part "cgroup" is for a guest.
# shellcheck disable=SC2016,SC2094,SC2317
. selftests/lib/tap.sh
. selftests/player/lib.sh

top=$PWD
work=$(mktemp -d)
# The tree is on a disk, as /tmp may not be.
export TMPDIR
TMPDIR=$(mktemp -d "$top/build/backlog.XXXXXX")
trap 'rm -rf "$work" "$TMPDIR"' EXIT
export PLAY_RECORDING=$1 PLAY_TRACE=$work/lap PLAY_RATE=40 PLAY_LAPS
build/bench/extract "$1" >"$work/packets"
cut_lap "$work/packets" >"$PLAY_TRACE"
cd "$work" || exit

patience=120

# play MEGABYTES ARG...: into "reader", whose output is blocked.
play() {
	PLAY_LAPS=$(($1 * 1000000 / $(stat -c %s "$PLAY_TRACE") + 1))
	rm -f pipe errors
	mkfifo pipe
	exec 5<>pipe
	[ "${reader[0]}" = record ] || head -c 65536 /dev/zero >&5
	"${prefix[@]}" "$top/build/rtit-play" "${reader[@]}" --strict -o pipe -p 1 "${@:2}" \
		2>errors 5>&- &
	tracer=$!
	wait_for grep -qs 'played in' errors
}

# Sets "result" to the status, and "lines" to a digest of what was printed.
finish() {
	exec 6<pipe 5>&-
	lines=$(cksum <&6)
	exec 6<&-
	wait "$tracer"
	result=$?
}

temporary_file() {
	find "/proc/$tracer/fd" -lname "$TMPDIR/*"
}

part_file() {
	local expected

	play 30
	finish
	expected="0 $lines"
	tap_check "memory alone takes what fits" grep -q ' 0 in the file' errors
	play 30 --backlog 2M -m 16M
	tap_equal "the rest is in a file with no name, for the user alone" "600 0" \
		"$(stat -L -c '%a %h' "$(temporary_file)")"
	finish
	tap_equal "and decodes to the same" "$expected" "$result $lines"

	play 30 --backlog 2M -m 16M
	kill -9 "$tracer"
	finish 2>/dev/null
	tap_equal "kill -9 leaves no file" "137 " "$result $(ls -A "$TMPDIR")"
}

# loses NAME REGEX
loses() {
	play 15 --backlog 1M -m 2M
	finish
	tap_equal "$1 gives a gap and a message" "3 1 1" \
		"$result $(grep -c 'trace was lost' errors) $(grep -c "backlog filled up: $2" errors)"
}

part_no_file() {
	TMPDIR=$work/absent loses "a missing directory" "cannot make a temporary file in $work/absent"
	TMPDIR=/dev/shm loses "a directory in memory" "a temporary file in /dev/shm would be in memory"
	prefix=(prlimit --fsize=3300000)
	loses "a file that cannot grow" "cannot write the temporary file"
	prefix=()
}

part_interrupt() {
	play 30
	sleep 0.5
	kill -INT "$tracer"
	finish
	tap_equal "Ctrl-C after the end gives the partial result" "3 1" \
		"$result $(grep -c 'partial result' errors)"
}

part_record() {
	PLAY_LAPS=20 "$top/build/rtit-play" record --strict -m 16M -o - -p 1 2>errors |
		(wait_for grep -qs 'played in' errors && tap_must "$top/build/rtit" stat --json -i -) >slow
	tap_equal "record loses nothing to a slow disk" "0 true true" "${PIPESTATUS[0]} $(jq -r \
		"\"\(.exact) \(.trace_bytes == 20 * $(stat -c %s "$PLAY_TRACE"))\"" slow)"
}

terminal() {
	tmux -S "$work/tmux" "$@"
}

shows() {
	wait_for sh -c 'tmux -S "$0" capture-pane -p | grep -Eq "$1"' "$work/tmux" "$1"
}

# in_terminal ARG...: with far more trace than can be decoded while the test waits.
in_terminal() {
	PLAY_RATE=400 PLAY_LAPS=$((800000000 / $(stat -c %s "$PLAY_TRACE")))
	terminal -f /dev/null new-session -d -x 120 -y 30 "$top/build/rtit-play $* -p 1; exec cat"
}

part_terminal() {
	in_terminal profile -g --inline -o result
	tap_check "the rest is decoded with a progress display" shows 'MB decoded of [0-9]+; Ctrl-C'
	terminal kill-server
	work=$work/top
	mkdir "$work"
	in_terminal top --backlog 16M
	tap_check "top drops trace to stay current" shows '[1-9][0-9]* gaps: counts are too low'
	tap_check "so it ends with its target" shows '\[ended\]'
	tracer=$(tap_must pgrep -f "^$top/build/rtit-play top")
	tap_equal "and it uses no file" "file: " "file: $(temporary_file)"
	terminal kill-server
	work=${work%/top}
}

part_cgroup() {
	local cgroup=/sys/fs/cgroup/tight

	echo +memory >/sys/fs/cgroup/cgroup.subtree_control
	mkdir "$cgroup"
	echo 120M >"$cgroup/memory.max"
	prefix=(sh -c 'echo $$ >"$0/cgroup.procs"; exec "$@"' "$cgroup")
	reader=(record)
	PLAY_RATE=12 TMPDIR=/dev/shm play 240 -m 8M --backlog 1G
	finish
	tap_equal "in a tight cgroup the backlog stays within the limit, and says why it is full" \
		"3 oom_kill 0 1" \
		"$result $(grep -w oom_kill "$cgroup/memory.events") $(grep -c 'would be in memory' errors)"
}

prefix=()
# A line for each million instructions.
reader=(script --itrace=i1000000ie -F ip)
[ $# -gt 1 ] || set -- "$1" file no_file interrupt record terminal
for part in "${@:2}"; do
	"part_$part"
done
tap_done

#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# rtit top in tmux, inside selftests/vm/run at the top of the tree. Prints TAP.
# shellcheck disable=SC2317 # called through wait_for
rates=$PWD/build/workloads/rates
crew=$PWD/build/workloads/crew
. selftests/record/lib.sh

[ -d /usr/lib/debug ] && mount -t tmpfs none /usr/lib/debug
export LC_ALL=C.UTF-8

terminal() {
	tmux -S "$PWD/socket" -f /dev/null "$@"
}

screen() {
	terminal capture-pane -p
}

keys() {
	terminal send-keys "$@"
}

# start ARG...: rtit top, and then its status and the terminal's modes.
start() {
	terminal respawn-pane -k "rtit top $*; echo status \$? \$(stty -a | grep -o ' -*echo '); exec cat"
}

# The screen on one line, with single spaces and a bar for each end of line.
matches() {
	screen | tr '\n' '|' | tr -s ' ' | grep -Eq -- "$1"
}

# shows NAME REGEX: before long.
shows() {
	local status=0

	wait_for matches "$2" || { status=1; screen | tap_note; }
	tap_result "$status" "$1"
}

any='[^|]*'
first='object\|'
# An interrupt may have come in any function.
last="(\|$any > \[untraced\] ?)?\|\|"

terminal new-session -d -x 120 -y 30 cat
start --lossless -- "$rates" 40
shows "a CMD's counts stay when it has ended" "since the start \[ended\]\|0 errors, 0 overflows, 0 gaps"
shows "they are exact" "\| 2,000 16,000 $any often rates\|"
keys c
shows "sorted by calls" "calls\*$any$first 2,000 $any often "
keys i
shows "sorted by instructions" "instructions\*$any$first 40 $any heavy "
keys s
shows "sorted by time" "self\*$any$first$any \[untraced\]"
keys / OFT
shows "filtered, in any letter case" "$first$any often rates\|+Filter: OFT_"
keys Enter c Enter
shows "callers on Enter" "$first 1,960 $any < tick rates\| 40 $any < heavy rates\| 2,000 $any often rates$last"
keys Up Enter
shows "callers and callees of a caller" "$first 40 $any < tick rates\| 40 $any heavy rates\| 40 $any > often rates$last"
keys d
shows "d opens the code of the selected function" '\|# heavy in .*, 40 calls\|.* count line source\|'
keys End
shows "down to its last instruction" ' 40 [0-9a-f]+: (ret|jmp)'
keys Left Left Left Left
shows "back to all functions" "$first 2,000 $any often rates\|$any [a-z_]+ .*\|q quit"
keys / evil Enter
shows "a name stays text" 'evil\\x1b\]0;owned\\x07'
keys Left n End
terminal resize-window -x 30 -y 5
terminal resize-window -x 80 -y 24
shows "the end of the list, after resizing" "function\*.* tick\|"
terminal resize-window -x 120 -y 30
keys q
shows "q restores the terminal" 'status 0 echo'

# The calls a second of chore() on the screen.
rate() {
	screen | awk '/calls\/s/ { rates = 1 } rates && / chore / { gsub(",", "", $1); print $1 }'
}

rate_is_not() {
	shown=$(rate)
	[ -n "$shown" ] && [ "$shown" != "$1" ]
}

# work ROUNDS: of 10,000 calls each.
work() {
	for ((round = 0; round < $1; round++)); do
		printf . >&3 && tap_must read -rt 60 -u 4
	done
}

# burst ROUNDS SECONDS: top is stopped for a whole interval, so that one update has all of these
# calls. That update is made between the times "resumed" and "seen", in microseconds.
burst() {
	kill -STOP "$viewer"
	work "$1"
	sleep "$2"
	resumed=${EPOCHREALTIME/.}
	kill -CONT "$viewer"
	wait_for rate_is_not "$shown"
	seen=${EPOCHREALTIME/.}
}

# A wait is counted when it ends, so one update gets more time than has passed.
shows_long_wait() {
	sleep 2
	work 1
	for _ in {1..6}; do
		sleep 0.1
		screen >>screens
	done
	grep -Eq ' (9[0-9]|[0-9]{3})\.[0-9]% +(_IO_)?getc' screens
}

rates_of_a_process() {
	mkfifo orders reports
	"$crew" 1 10000 orders >reports &
	target=$!
	exec 4<reports 3>orders
	start -d 3 -p "$target"
	wait_for matches 'q quit'
	viewer=$(pgrep -x rtit)
	shown=
	burst 1 3
	earliest=$resumed latest=$seen
	# The longer the interval, the closer are its bounds.
	burst 3 40
	least=$((30000 * 1000000 / (seen - earliest))) most=$((30000 * 1000000 / (resumed - latest) + 1))
	echo "$shown calls a second; the test's clock allows $least to $most" | tap_note
	tap_check "calls a second" test "$least" -le "$shown" -a "$shown" -le "$most"
	keys p
	shows "paused" '\[paused\]'
	before=$(screen)
	work 1
	sleep 3.5
	tap_equal "a paused screen stays" "$before" "$(screen)"
	keys a
	shows "all counts since the start" 'since the start'
	keys C-c
	shows "Ctrl-C restores the terminal" 'status 0 echo'
	start -d 500ms -p "$target"
	wait_for matches 'q quit'
	work 1
	tap_check "a long wait is shown" wait_for shows_long_wait
	tap_equal "and no share is above 100%" true "$(grep -oE '[0-9.]+%' screens | tr -d % | jq -s 'max <= 100')"
	tap_check "the target runs on" kill "$target"
}

[ -z "${RTIT_LONG:-}" ] || rates_of_a_process

tap_must rtit record -- "$rates" 3 2>errors
start -i perf.data
shows "a stored trace" "\[ended\].*\| 150 1,200 $any often "
start -i perf.data --function heavy --percent-limit 0.001
shows "narrowed" "only --function heavy.*\| 3 24 $any often "
start -i perf.data --sort command
shows "by command" "command\| - [0-9,]+ - - rates\|\|"

rtitd 2>log &
daemon=$!
wait_for rtit list >/dev/null 2>&1
start --capture "$(rtit start --stacks -- "$rates" 3)"
wait_for matches "q quit"
keys a c / often Enter Enter
shows "a capture of rtitd" "$first 147 $any < tick rates\| 3 $any < heavy rates\| 150 1,200 $any often "
tap_equal "profile narrows such a capture too" "3 true" \
	"$(tap_must rtit profile --json --function heavy --sort object --capture 1 |
		jq -r '"\(.functions[] | select(.name == "often").calls) \(.objects[0].instructions == .instructions)"')"
kill "$daemon"
shows "it says when rtitd has gone" 'rtit: .*rtitd.*status 1 echo'

start -p 999999
shows "an error is left on the screen" 'rtit: there is no process.*status 1 echo'
tap_fails "not in a pipe" 1 'needs a terminal' rtit top -i perf.data
terminal kill-server
tap_done

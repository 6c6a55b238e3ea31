#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Traces from real processors, where they are to be had, and rtit script's options on one of them.
# shellcheck source=selftests/lib/tap.sh
. selftests/lib/tap.sh

traces=${RTIT_TRACES:-../shared/traces}
rtit=$PWD/build/rtit

# refused OPTION REGEX
refused() {
	tap_fails "script refuses $1" 2 "$2" "$rtit" script "$1" -i none
}

refused --itrace=z "'z' is not one of the letters"
refused --itrace=i5q 'period after .i.'
refused --itrace=ig5000 'from 1 to 1024'
refused --fields=colour "'colour' is not one of comm"
refused --fields=ip,+sym 'name the fields'
refused --time=5 'not FROM,TO'
refused --time=7,5 'not FROM,TO'
refused --tid=1,x 'not a list'

if [ ! -d "$traces" ]; then
	tap_skip "traces from real processors" "$traces is absent; set RTIT_TRACES"
	tap_done
	exit
fi

# counts NAME INSTRUCTIONS
counts() {
	local code

	read -ra code <"$traces/$1/args"
	for command in 'stat --json' 'profile --format json'; do
		# shellcheck disable=SC2086 # $command is two words or three
		tap_equal "$1: $command" "$2 0" "$(cd "$traces/$1" &&
			tap_must "$rtit" $command --pt trace "${code[@]}" | jq -r '"\(.instructions) \(.errors)"')"
	done
	tap_equal "$1: script" "$2" "$(cd "$traces/$1" &&
		tap_must "$rtit" script --itrace=i1i -F ip --pt trace "${code[@]}" 2>/dev/null | wc -l)"
}

counts mruby 6334131
counts unzip 149576
counts foo 117967

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# On a terminal, profile a trace that takes minutes, and type Ctrl-C once it shows progress.
interrupt() {
	local copies=()

	for _ in {1..300}; do copies+=(trace); done
	cd "$traces/mruby" && cat "${copies[@]}" >"$work/long" && : >"$work/screen" || return
	{
		wait_for grep -aq decoded "$work/screen" && printf '\003' && wait_for test -s "$work/result"
	} | script -qfec "exec $rtit profile -s line --children --format json -o $work/result \
		--pt $work/long $(<args)" "$work/screen" >/dev/null
}

(interrupt)
status=$?
tap_check "a long decode shows its progress" grep -aq '[0-9] MB decoded of 214; Ctrl-C' "$work/screen"
tap_equal "Ctrl-C gives the result so far, marked as partial" "1 true true" \
	"$status $(jq -r '"\(.partial) \(.instructions > 0 and .instructions < 300 * 6334131)"' "$work/result")"

old=$traces/perf-4.14/perf.data
tap_equal "perf-4.14: packets" \
	"CBR 24 FUP 149 MODE.Exec 18 MODE.TSX 16 MTC 2802 PIP 441 PSB 10 PSBEND 10 TIP 12039 TIP.PGD 10 TIP.PGE 10 TMA 24 TNT 69516 TSC 24" \
	"$(tap_must "$rtit" dump -i "$old" | grep '^\.' | cut -c 63- | grep -v PAD | cut -d ' ' -f 1 |
		LC_ALL=C sort | uniq -c | awk '{ print $2, $1 }' | xargs)"

ours() {
	tap_must "$rtit" script -i "$old" "$@" 2>/dev/null
}

tap_equal "perf-4.14: q" 12198 "$(ours --itrace=qi | grep -c instructions:)"
tap_equal "perf-4.14: qq" 10 "$(ours --itrace=qqi | grep -c instructions:)"

as_perf() {
	tap_must perf script -f -i "$old" "$@" >"$work/perf" 2>/dev/null
	tap_must test -s "$work/perf"
	tap_check "perf-4.14: as perf has $*" diff <(ours "$@") "$work/perf"
}

as_perf --itrace=qi --ns -F tid,time,event,ip
as_perf --itrace=qqi --ns -F tid,time,event,ip
as_perf --itrace=qi --ns -F tid,time,event,ip --time 641.2569,641.257

tap_equal "fields in any case and spacing" "$(ours --itrace=qqi -F tid,ip)" \
	"$(ours '--itrace=q q, i' -F ' TID, Ip')"
tap_equal "--cpu keeps one CPU" "[003]" "$(ours --itrace=qqi -F cpu --cpu 3 | sort -u | xargs)"
tap_equal "--pid and --tid keep a thread" "$(ours --itrace=qqi -F tid | grep 3174)" \
	"$(ours --itrace=qqi -F tid --pid 3174 --tid 3170-3179)"
tap_equal "and leave out the rest" 0 "$(ours --itrace=qqi --tid 1 | wc -l)"
tap_fails "missing code is reported without being asked for" 0 'warning: .*kernel' \
	"$rtit" script -i "$old" --itrace=b
tap_done

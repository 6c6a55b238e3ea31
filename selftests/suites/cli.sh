#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# What all subcommands share, and rtit caps: nothing here needs a PT processor.
# shellcheck disable=SC2016,SC2317
. selftests/lib/tap.sh

layout=$PWD/selftests/check-layout
PATH=$PWD/build:$PATH
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work" || exit

# An example that is too long goes on at the left margin.
has_example() {
	local examples

	examples=$(rtit "$1" --help | sed '1,/^Examples:/d')
	grep "rtit $1" <<<"$examples" && ! grep '^[^ ]' <<<"$examples"
}

for command in $(rtit --help | awk '/^  [a-z]+ / { print $1 }'); do
	tap_check "$command --help has an example" has_example "$command"
done

tap_equal "-V and version are --version" "$(rtit --version) $(rtit --version)" \
	"$(rtit -V) $(rtit version)"

# wrong REGEX ARG...
wrong() {
	tap_fails "wrong usage: rtit ${*:2}" 2 "$1" rtit "${@:2}"
}

wrong 'Usage: rtit COMMAND'
wrong 'not a command' stats
wrong 'unrecognized option' stat --bogus
wrong 'name what to decode' stat
wrong 'name what to trace' record
wrong 'only one source' stat -i x -p 1
wrong "'extra' would be a command" stat -i x extra
wrong 'not both' stat -p 1 -a
wrong 'go with --pt' stat -i x --elf y
wrong 'there is none' stat -i x --lossless
wrong '--per-thread does not go with -a' record -a --per-thread
wrong 'from 8K to 1G' record -m 4X -a
wrong 'list of CPUs' record -C 3-1
wrong '--lossless does not go with --snapshot' record --snapshot --lossless -p 1
wrong '-e is given twice' record -e //u -e //k -p 1
wrong '--descendants needs -p' stat --descendants -- true
wrong 'not one of text' stat --format xml -i x
wrong 'not FROM,TO' script --time 5 -i x
wrong 'number from 1' stat -j 0 -i x
wrong 'FILE\[:FROM-TO\]:BASE' stat --pt x --raw y
wrong 'FAMILY/MODEL/STEPPING' stat --pt x --cpu-model 6

# PSB, MODE.Exec, PSBEND, TIP.PGE to 0x1000, TIP.PGD; and "nop; nop; syscall" after two bytes.
{
	printf '\2\202%.0s' {1..8}
	printf '\231\1\2\43\161\0\20\0\0\0\0\1'
} >trace
printf '\0\0\220\220\17\5' >'my: code'
raw=(--pt trace --raw 'my: code:2-0x6:0x1000')

{
	head -c 27 trace
	printf '\331\100\5\3\0\1'
} >trig
tap_equal "script shows a TRIG packet" 'trig: trbv: 0x5 IP: 0 mult: 0 icnt: 3' \
	"$(rtit script --itrace=I -F event,synth --pt trig --raw 'my: code:2:4096' | xargs)"

# With --itrace=q nothing checks the code before script prints it.
printf '\17\70\0\200' >short
printf '\56%.0s' {1..12} | cat - short >long
for code in short long; do
	tap_equal "script shows no bytes of an instruction that is too $code" '1000 ilen: 0' \
		"$(rtit script --itrace=qi -F ip,insnlen,insn --pt trace --raw $code:4096 | xargs)"
done

instructions() {
	rtit stat --json "$@" | jq .instructions
}

tap_equal "--raw with a range, and a colon in its name" 3 "$(instructions "${raw[@]}")"
tap_equal "--raw with a start only" 3 "$(instructions --pt trace --raw 'my: code:2:4096')"
tap_equal "bare packets from a pipe" 3 \
	"$(instructions --pt <(cat trace) --raw 'my: code:0xffe' --cpu-model 6/94)"

for command in stat profile timeline; do
	tap_equal "$command --json is --format json" '3 3' \
		"$({ rtit $command --json "${raw[@]}" && rtit $command --format ' JSON' "${raw[@]}"; } \
			2>/dev/null | jq .instructions | paste -sd ' ')"
done
# early IP: MODE.Exec and TIP.PGE to that IP come before a PSB+ whose FUP is 0x1000.
early() {
	printf '\231\1\161%b\20\0\0\0\0' "\\0$1"
	printf '\2\202%.0s' {1..8}
	printf '\231\1\175\0\20\0\0\0\0\2\43\1'
}
tap_equal "a trace may begin just before its PSB, but flow before that is skipped" "3 0 true 3 9 false" \
	"$(for ip in 0 1; do rtit stat --json --pt <(early $ip) --raw 'my: code:2:4096' 2>/dev/null; done |
		jq -r '.instructions, .skipped_bytes, .exact' | xargs)"

tap_equal "script lists --pid once, and -p too" "1 1" \
	"$(rtit script --help | grep -c -- --pid=) $(rtit script --help | grep -c -- '^  -p PID')"
tap_check "script takes the times of timeline" rtit script --time 10ms,20ms "${raw[@]}"

# ignored REGEX ARG...
ignored() {
	tap_fails "a warning for: ${*:2}" 0 "$1.* no effect" rtit "${@:2}" "${raw[@]}"
}

ignored -j script -j 2
ignored --socket stat --socket here
ignored --raw dump

mkdir -p tree/{lib/util,export,trigger,options,rtit,rtitd}
echo '#include "flow/step.h"' >tree/lib/util/up.c
echo '#include "rtit/cli.h"' >tree/rtitd/across.c
tap_equal "the layout's check fails for a header from above, or from the other program" "2 1" \
	"$("$layout" tree | grep -c 'may not include') $("$layout" tree >/dev/null || echo $?)"

: >empty
printf 'PERFILE2\150\0\0\0\0\0\0\0' >short
mkdir folder
tap_fails "a missing file" 1 'cannot read absent: No such file.*check the name' rtit stat -i absent
tap_fails "an empty file" 1 'empty is empty.*record it again' rtit stat -i empty
tap_fails "a truncated file" 1 'truncated after 16 bytes; copy' rtit stat -i short
tap_fails "a file that is no trace" 1 'not a perf.data; name a trace' rtit stat -i /bin/sh
tap_fails "a directory that is none" 1 'folder is a directory' rtit stat -i folder
tap_fails "bare packets for a perf.data" 1 'read it with --pt' rtit stat -i trace
tap_fails "a perf.data for bare packets" 1 'read it with -i' rtit stat --pt short
tap_fails "no packets" 1 'no PSB packet' rtit stat --pt 'my: code'
wrong "'short' is not a program; put -i" profile short
wrong "'folder' is not a program; put -i" stat folder
tap_fails "a name with escape codes" 1 'read \\x1b\[2J: No such' rtit stat -i $'\e[2J'

echo precious >result
chmod 640 result
rtit stat -o result -i short 2>/dev/null
tap_equal "a failure leaves the old result, and no other file" "precious .rtit-*" \
	"$(<result) $(echo .rtit-*)"
ln -s result link
rtit stat --json -o link "${raw[@]}"
tap_equal "-o goes through a link, and keeps the mode" "3 640" \
	"$(jq .instructions result) $(stat -c %a result)"
tap_equal "-o to a pipe" 3 "$(instructions -o /dev/stdout "${raw[@]}")"
tap_check "-o /dev/null" sh -c 'rtit stat -o /dev/null "$@" && test -c /dev/null' - "${raw[@]}"
tap_fails "a full disk" 1 'No space left.*free some space' rtit stat -o /dev/full "${raw[@]}"
tap_fails "-o in no directory" 1 'cannot write no/where' rtit stat -o no/where "${raw[@]}"
tap_fails "a name that promises a flame graph" 0 'a.SVG does not choose.*--format svg' \
	rtit profile -o a.SVG "${raw[@]}"
for command in stat profile timeline; do
	tap_fails "or JSON, of $command" 0 'a.json does not choose.*json' \
		rtit $command -o a.json "${raw[@]}"
done
tap_equal "and one that gets it" "said: " "said: $(rtit stat -o a.json --json "${raw[@]}" 2>&1)"
wrong 'would replace the trace' stat -o trace "${raw[@]}"

devices=sys/bus/event_source/devices
mkdir -p $devices/{intel_pt,cpu,cpu_core,rtit}/caps
echo 8 >$devices/intel_pt/type
echo 249 >$devices/intel_pt/caps/mtc_periods
echo 24 >$devices/intel_pt/max_nonturbo_ratio
echo 200:2 >$devices/intel_pt/tsc_art_ratio

caps() {
	rtit caps --json --sysfs sys "${@:2}" | jq -c "$1"
}

tap_equal "caps over intel_pt" '["intel_pt",{"event_trace":0,"mtc_periods":585},-1,24,200,2]' \
	"$(caps '[.pmu, .caps, .max_precise] + [.pmu_info[]][3:]')"
tap_check "caps in words" grep -q 'mtc_periods.*crystal ticks; N is 0,3,6,9$' \
	<(rtit caps --sysfs sys)
echo 2 >$devices/cpu/caps/max_precise
tap_equal "max_precise" 2 "$(caps .max_precise)"
echo 3 >$devices/cpu_core/caps/max_precise
tap_equal "max_precise of a hybrid" 3 "$(caps .max_precise)"

# A note whose header and description have both grown.
echo 9 >$devices/rtit/type
echo 1 >$devices/rtit/caps/event_trace
printf '\14\0\0\0\24\0\0\0....\6\227\2\25\156\0\0\0\2\0\0\0\0\0\0\0....' >$devices/rtit/pmu_info
tap_equal "caps prefers rtit, and reads its note by its sizes" '["rtit",1,6,151,2,21,110,2]' \
	"$(caps '[.pmu, .caps.event_trace, .pmu_info[]]')"
tap_equal "--pmu" '"intel_pt"' "$(caps .pmu --pmu INTEL_PT)"
truncate -s 20 $devices/rtit/pmu_info
tap_fails "a note whose size lies" 1 'pmu_info: it is malformed' rtit caps --sysfs sys
tap_fails "no PMU" 1 'no PMU rtit or intel_pt under folder' rtit caps --sysfs folder
tap_done

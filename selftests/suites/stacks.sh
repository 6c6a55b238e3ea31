#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Call stacks, and what is counted by them.
# shellcheck disable=SC2016 # jq and awk have variables of their own
. selftests/answers/lib.sh

scenes="$bin/scenes tails plt jumps signals coroutines threads inlines forks"
record --cpu alderlake <<END
user -e rtit/cyc/u -- $scenes
kernel -m 32M -e rtit/noretcomp/uk -- $scenes
throws -- $bin/throws
requests -e rtit/cyc,ptw/u -- $bin/scenes requests
exec -- env $bin/scenes tails
deep -- $bin/scenes deep
filtered --filter 'filter lower @ $bin/scenes' -- $bin/scenes busy
snapshot --snapshot -m 64k -- $bin/scenes busy
END
record --cpu alderlake --fault ovf=100,seed=1 <<<"gaps -- $bin/scenes busy"

# probes NAME [OPTION]...: the stacks of the probes, which are one instruction each, without the
# C library's frames below main or a thread's function.
probes() {
	folded "$@" | grep -E '(;|::)at_[a-z]+ ' |
		sed -E 's/;.*;(main|worker);/;\1;/' | LC_ALL=C sort
}

expect() {
	tap_equal "$1" "$3" "$(grep -E "at_($2) " <<<"$stacks")"
}

for trace in user kernel; do
	stacks=$(probes $trace)
	expect "$trace: tail calls nest" tail "scenes;main;tails;first;second;at_tail 1"
	expect "$trace: mutual tail calls do not pile up" ping "scenes;main;tails;ping;at_ping 10000"
	expect "$trace: a PLT stub and lazy binding leave no frame" compare \
		"scenes;main;plt;bsearch;compare;at_compare 2"
	expect "$trace: longjmp into a recursion" landed "scenes;main;jumps;dive;dive;at_landed 2"
	expect "$trace: a signal handler" 'handler|tick' "scenes;main;signals;handler;at_handler 1
scenes;main;signals;handler;at_tick 1"
	expect "$trace: after sigreturn, siglongjmp and a repaired fault" 'resumed|escaped|repaired' \
		"scenes;main;signals;at_escaped 1
scenes;main;signals;at_repaired 1
scenes;main;signals;at_resumed 1"
	expect "$trace: coroutines" 'turn|scheduler' "scenes;blue;at_turn 10
scenes;green;at_turn 9
scenes;main;coroutines;at_scheduler 10
scenes;red;take_turns;at_turn 10"
	expect "$trace: threads" thread "worker;worker;at_thread 600"
	expect "$trace: a child's callers are found as it returns to them" child \
		"child;main;forks;at_child 1"
	tap_equal "$trace: calls by a signal count, and resuming at a first instruction does not" \
		"[4,10000,10000]" "$(query $trace '[f("handler", "ping", "at_ping").calls]')"
	tap_equal "$trace: the stacks hold every instruction, in its own function" true \
		"$(query $trace 'def sums: group_by([.name, .object]) |
				map([.[0].name, (map(.self_instructions) | add)]);
			([.tree[] | select(.parent)] | sums) == (.functions | sums)' -g)"
	tap_equal "$trace: every step by itself gives the same stacks" "$stacks" \
		"$(probes $trace --inline | sed -E 's/;(outer|inner|signal_self)//g' | LC_ALL=C sort)"
done
tap_equal "a page fault's frames stand on the function that faulted" 1 \
	"$(folded kernel | grep -cE ';main;signals;asm_exc_page_fault [0-9]+$')"
tap_equal "a system call's frames stand on its caller" 1 \
	"$(folded kernel | grep -cE ';main;signals;entry_SYSCALL_64 [0-9]+$')"

# The cold part of a function is a frame of its own.
stacks=$(probes throws | sed -E 's/app:://g; s/;[a-z]+\.cold//g')
tap_equal "exceptions and their tail calls lose no caller" main \
	"$(folded throws | grep ';app::' | sed -E 's/^throws;([^;]*;){2,4}main;.*/main/' | sort -u)"
expect "an exception cleans up in the right frame of a recursion" cleanup \
	"throws;main;attempt;descend;descend;descend;descend;at_cleanup 5"
expect "it is caught in the right one" caught "throws;main;attempt;descend;descend;at_caught 5"
expect "and again when rethrown" rethrown "throws;main;attempt;at_rethrown 5"

stacks=$(probes snapshot)
tap_equal "a trace that begins in mid-stack has its callers" "scenes;main;busy;upper;lower;at_leaf" \
	"${stacks% *}"
tap_equal "calls from outside a filter" "[500000,500000]" \
	"$(query filtered 'f("lower") | [.calls, .durations.count]' --durations)"
tap_equal "a filtered function does not pile up" "scenes;lower" "$(folded filtered | cut -d' ' -f1)"

tap_equal "exec begins a new stack" "1 0" \
	"$(folded exec | grep -c '^scenes;.*at_tail ') $(folded exec | grep -c 'execve.*;main;')"

tap_check "profile a live crowd of threads" "$top/selftests/vm/run" --cpu alderlake --timeout 120 -- \
	rtit profile --format json --sort thread -o crowd.json -- "$bin/scenes" crowd
tap_equal "threads that have died keep their counts" "[301,300,true]" \
	"$(jq -c '[(.threads | length), ([.threads[].functions[] | select(.name == "at_thread")] | length),
		([.threads[].instructions] | add) == .instructions]' crowd.json)"

tap_equal "the trace has gaps" true "$(query gaps '.overflows > 10')"
tap_equal "across gaps, a stack is right as far as it goes" right \
	"$(probes gaps | sed -E 's/^scenes;((((main;)?busy;)?upper;)?lower;)?at_leaf .*/right/' | sort -u)"
tap_equal "a call that a gap cuts has no duration" true \
	"$(query gaps 'f("upper") | .durations.count < .calls' --durations)"

tap_equal "deep recursion keeps its counts, and says that its stacks are cut" "[73002,2,true]" \
	"$(query deep '[f("recurse").calls, f("at_bottom").calls, .stacks_truncated]' --children)"
tap_equal "its stacks stay short enough to print" 1 \
	"$(folded deep | awk -F';' 'NF > most { most = NF } END { print (most > 1000 && most < 2600) }')"

tap_equal "a total has the callees, and a recursive call only once" true \
	"$(query throws '(f("app::fib<int>") | .total_instructions == .self_instructions) and
		f("main").total_instructions > f("app::measure").total_instructions +
			f("app::fib<int>").total_instructions' --children)"
tap_equal "each thread has its own counts" "[100,200,300]" \
	"$(query user '[.threads[] | select(.name == "worker") | f("at_thread").calls] | sort' \
		--sort thread)"
tap_equal "the threads add up" true \
	"$(query user '([.threads[].instructions] | add) == .instructions' --sort thread)"

tap_equal "inlined functions have their own instructions" "[6,12,true]" \
	"$(query user '[f("outer").self_instructions, (f("inner") | .self_instructions, .inlined)]' \
		--inline)"
stacks=$(probes user --inline)
expect "and their place in stacks" inlined "scenes;main;inlines;outer;inner;at_inlined 2"
line=$(grep -n 'nop; nop; nop; nop; nop' "$top/selftests/answers/scenes.c" | cut -d: -f1)
on_line='[.lines[] | select((.file // "" | endswith("/scenes.c")) and .line == '
tap_equal "a line's instructions" "[10]" \
	"$(query user "$on_line $line) | .self_instructions]" --sort line)"
tap_equal "a line's calls and total" "[2,2,4]" \
	"$(query user "$on_line $line + 1) | .calls, .self_instructions, .total_instructions]" \
		--sort line --children)"

# The timeline has each duration by itself, and rtit script the time of each call.
durations=$(query requests 'f("request").durations' --durations)
each=$(timeline requests '[foreach (.[] | select(.ph == "B" or .ph == "E")) as $e ({ depth: 0 };
	if $e.ph == "B" then .depth += 1 | if .depth == 1 then .began = $e.ts else . end
	else .depth -= 1 end; select(.depth == 0) | ($e.ts - .began) * 1000 | round)]' \
	--function request --min-duration 0)
tap_equal "of 200 requests, the 151st took its 400 ms" "[200,true]" \
	"$(jq -c '[length, .[150] > 4e8]' <<<"$each")"
tap_equal "durations: count, least and most are exact, median and p99 within 1/64" true \
	"$(jq --argjson d "$durations" 'sort | def near(a; b): (a - b | fabs) <= b / 64;
		$d.count == length and $d.min_ns == .[0] and $d.max_ns == .[-1] and
		near($d.median_ns; .[99]) and near($d.p99_ns; .[197])' <<<"$each")"
# A direct call has no packet, so its time lies between those of two that have.
around=$(rtit script -i requests.data --itrace=c --ns -F time,ip,addr,sym |
	awk -v slowest="$(jq 'index(max)' <<<"$each")" '
		(/=> .* request$/ && n++ == slowest) || (found == 1 && /=> .* clock_nanosleep/) {
			found++; gsub(/[.:]/, "", $1); print $1 }' | jq -sc .)
tap_equal "when the slowest began" true \
	"$(jq --argjson around "$around" '.slowest_began_ns | $around[0] <= . and . <= $around[1]' \
		<<<"$durations")"
tap_equal "by time, the sleep outweighs all" "request [untraced]" \
	"$(folded requests --weight time | sort -k2 -n | tail -1 | grep -oE ';request;|\[untraced]' |
		tr -d ';' | paste -sd' ')"
tap_equal "a PTWRITE is marked just before it" "ptwrite 0xfeedc0ffee150 150" \
	"$(timeline requests 'map(.name // "" | select(. == "request" or startswith("ptwrite"))) |
		(map(. != "request") | index(true)) as $at | "\(.[$at]) \($at)"')"

for options in "--format json" "--sort line --inline" "--format folded --weight time"; do
	read -ra words <<<"$options"
	tap_equal "-j changes nothing: $options" "$(rtit profile -j1 -i kernel.data "${words[@]}")" \
		"$(rtit profile -j4 -i kernel.data "${words[@]}")"
done
tap_done

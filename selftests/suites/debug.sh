#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# rtit debug with Debian's gdb, rtit history, and what rtit catch says of a crash.
# shellcheck disable=SC2016 # the dollars are for gdb and awk
. selftests/answers/lib.sh

cases=$top/build/cases
freed=$top/selftests/cases/use_after_free.cc
mkdir home
export HOME=$PWD/home DEBUGINFOD_URLS=
unset PERF_BUILDID_DIR

# debug OPTION... -- COMMAND...: all that rtit and gdb print, in "session". libc's debug file is slow.
debug() {
	local options=() commands=()

	for (( ; $# > 0; )); do
		[ "$1" != -- ] || break
		options+=("$1")
		shift
	done
	for command in "${@:2}"; do
		commands+=(-ex "$command")
	done
	tap_must timeout 120 "$top/build/rtit" debug "${options[@]}" -- -batch \
		-iex 'set debug-file-directory /nowhere' "${commands[@]}" >session 2>&1
}

# shows NAME FILE REGEX...: it has a line for each, in that order.
shows() {
	local status=0

	awk 'BEGIN { for (n = 2; n < ARGC; n++) wanted[n] = ARGV[n]; ARGC = 2; at = 2 }
		at < n && $0 ~ wanted[at] { at++ }
		END { if (at < n) print "# no /" wanted[at] "/"; exit at < n }' "${@:2}" || status=1
	[ "$status" -eq 0 ] || tail -n 70 "$2" | tap_note
	tap_result "$status" "$1"
}

# line_of FILE TEXT
line_of() {
	grep -n -m 1 -F "$2" "$1" | cut -d: -f1
}

tap_check "record" "$top/selftests/vm/run" --timeout 200 -- "$top/selftests/debug/record.sh" "$top/build"
use=$(line_of "$freed" 'c->on_data(n)') delete=$(line_of "$freed" 'delete table')

shows "catch: the instruction, the inlined frame, the last lines and the other thread" freed.answer \
	'^SIGSEGV' "^Faulting instruction, at handle.0x.* use_after_free.cc:$use:" '^  (mov|call).*\(%r' \
	"#0 +deliver \(inlined\) +use_after_free.cc:$use$" '#1 +handle\+0x.* use_after_free.cc:' '#2 +main' \
	'^Last lines' '^  handle .* snprintf\(text' "^  deliver +use_after_free.cc:$use +c->on_data\(n\);$" \
	'^Thread [0-9]+ \(use-after-free\) was (blocked|running) for [0-9.]+ [num]?s' '#[0-9]+ +reaper\+0x'

PERF_BUILDID_DIR=$PWD/cache rtit archive -i freed.data -o freed.rtit 2>/dev/null
tap_check "without the cache, the program is gone" grep 'gone/use-after-free: cannot open' <(rtit stat -i freed.data)

debug -i freed.rtit -- bt 'info threads' 'thread 2' bt 'break expire' reverse-continue bt
shows "bt has the inlined frame" session '^rtit: thread .* SIGSEGV' \
	"^#0 .*deliver .*:$use$" '^ +inlined in handle .* at .*use_after_free.cc:' '^#1 .*main '
shows "the other thread goes back to the delete" session '^#[0-9]+ .* reaper ' \
	'Breakpoint 1, expire' "^$delete.*delete table" '^#1 .* reaper '

debug --last 20000 -i freed.rtit -- reverse-finish reverse-next reverse-next reverse-step bt 'echo @\n' next continue bt \
	'record function-call-history -'
shows "reverse-finish, reverse-next and reverse-step, and forward again" session 'handle\(c, i\);' \
	'^#[0-9]+ .*main ' '^@' 'No more reverse-execution history' "^#0 .*deliver " '^#1 .*main ' \
	'^[0-9]+.(__)?snprintf' '^[0-9]+.handle\('

# The real core file is the oracle.
questions=('info registers' 'p $xmm0.v2_int64' 'p $mxcsr' 'p $fs_base' 'p c' 'p c->total' 'up' 'p text' 'p i' 'up' 'p c')
answers() {
	sed -n '/^rax/,$p' | grep -E '^(r[a-z0-9]+|eflags|[cs]s|\$[0-9]+) '
}
debug --last 20000 -i freed.rtit --core freed.core -- "${questions[@]}" 'p table._M_t._M_impl._M_node_count' 'frame 0' reverse-stepi bt
shows "--core: the crashed frame's variables, and then the trace" session '^\$4 = .Connection \*. 0x' \
	'^\$6 = "[0-9]+' '^\$9 = 7$' '^#[12] .*main '
tap_equal "--core: registers and variables are those that gdb reads from the core" \
	"$(gdb -q -batch -iex 'set debug-file-directory /nowhere' "$cases/use-after-free" freed.core \
		"${questions[@]/#/--ex=}" 2>&1 | answers)" "$(answers <session | head -n -1)"
tap_fails "the core of another process" 1 'another process' rtit debug --core freed.core -i smash.data
tap_fails "a core and an earlier end" 2 'cannot end earlier' rtit debug --core freed.core --time ,1ms -i freed.rtit
tap_fails "a file that is no core" 1 'not a core dump' rtit debug --core smash.answer -i smash.data

debug --last 20000 -i handlers.data --core handlers.core -- bt 'p *(int *)a' 'info threads' 'thread 2' bt
shows "--core after a crash handler" session 'registers of the crash' '^#0 .*compare ' '^#[0-9] .* main ' '^\$1 = 42$' '^#[0-9] .* idle '
debug --last 20000 -i handlers.data --core handlers.core --tid "$(sed -n 's/^Thread \([0-9]*\).*/\1/p' handlers.answer)" -- bt
shows "--core with --tid" session '^#[0-9] .* idle '
debug --last 20000 -i null.data --core null.core -- bt 'p no_function' reverse-stepi
shows "--core after a call of NULL" session '^#0 +0x0+ in' '^#1 .*read_section .*"call"' '^\$1 = .* 0x0$' 'no_function\(\);'
for name in handlers handlers-32; do
	shows "$name: the whole stack" $name.answer '#0 +compare' '#[0-9] +sort' '#[0-9] +main'
	tap_equal "$name: no return is stray" 0 "$(grep -c 'not to its caller\|^warning' $name.answer)"
done
debug --last 20000 -i handlers-32.data -- 'break sort' reverse-continue bt
shows "a 32-bit program" session 'Breakpoint 1, .*sort ' '^#1 .*main '
debug --last 20000 -i fib.data -- 'break fib' reverse-continue finish
shows "finish makes up no value" session 'Value returned is .*not displayed'

debug --last 20000 -i smash.data -- bt reverse-finish bt reverse-finish
shows "a smashed stack has its true callers" session 'did not go to its caller' '^#0 .*copy_name' \
	'^#1 .*read_section' '^#2 .*load_config' '^#3 .*main' 'copy_name\(0x4141414141\);' \
	'^#0 .*read_section' '^#1 .*load_config' 'read_section\(how\);'
debug --last 20000 -i decoy.data -- 'break copy_name' 'echo @\n' 'record goto begin' continue delete 'break decoy' continue \
	reverse-stepi reverse-stepi reverse-stepi bt
shows "so has one whose return led to other code" session 'is a return that did not go to its caller' \
	'Breakpoint 2, decoy' '^#0 .*copy_name' '^#1 .*read_section' '^#3 .*main'

debug -i reload.data --last 10000000 -- 'info record'
shows "the window ends at code that was replaced" session 'ran code that was replaced later' '^Recorded [0-9]+ instructions'
debug -i freed.rtit --last 777 -- 'info record' 'set $rax = 1' 'watch -l *(int *)$pc' 'p 6 * 7'
shows "--last, and nothing can be changed" session '^Recorded 777 instructions' '= 42$'
tap_fails "gdb's status" 3 '' rtit debug -i fib.data --last 9 -- -batch -ex 'quit 3'
GDB=/nowhere tap_fails "no gdb" 1 'cannot run /nowhere.*install gdb' rtit debug -i fib.data --last 9
tap_fails "no such thread" 1 'no instruction .* --tid' rtit debug -i fib.data --tid 1
tap_fails "arguments without --" 2 'put -i before' rtit debug fib.data

# Stepping back from the end, each jump must be the emulator's next branch, and none may be missed.
record --smp 1 --branches branches <<<"eventful -N -- $cases/eventful $cases/liba.so"
printf '%s\n' 'set suppress-cli-notifications on' 'set $n = 0' "while \$n++ < 10000" 'printf "@ %lx\n", $pc' \
	reverse-stepi end >steps.gdb
debug -i eventful.data -- ${RTIT_LONG:+'source steps.gdb'} 'echo @@\n' "record instruction-history 1,100000"
# follow: with the addresses on standard input, newest first, print how many branches they took.
follow() {
	python3 "$top/selftests/debug/follow.py" branches
}
[ -z "${RTIT_LONG:-}" ] || tap_check "10,000 steps back are the branches that ran" follow < <(sed -n 's/^@ //p' session)
tap_check "the whole window is the branches that ran" follow < <(sed -nE '/^@@/,$s/^[0-9]+\t(=> |   )0x0*([0-9a-f]+).*/\2/p' session | tac)
shows "it has the dlopen, the exception and the signals" session '^@@' '<dlopen' '<_Z9on_signali' '<fa' \
	'<__cxa_throw' '<_Z9on_signali'

# From a pipe, all of a recording is decoded. From a file, only the parts that hold the window.
record <<<"long -N -- $top/build/workloads/fib 31"
for options in '--last 3000' '--last 3000 --time ,300ms'; do
	read -ra words <<<"$options"
	debug -i long.data "${words[@]}" -- 'thread apply all record instruction-history 1,3000'
	mv session from-file
	debug -i <(cat long.data) "${words[@]}" -- 'thread apply all record instruction-history 1,3000'
	tap_check "$options: a long recording gives the window of a whole decode" cmp from-file session
done

# history OPTION...: without times and threads.
history() {
	rtit history "$@" | cut -c 37- | tail -n +2
}
tap_equal "history --function" "fib {
  fib {
    fib
    ... the line above, 1 more time
  } fib
  fib
} fib" "$(history --function fib -i fib.data | grep -v untraced)"
history --fold-libraries -i freed.rtit >calls
shows "history folds loops and libraries, and ends at the trigger" calls '^ +main \{' '^ +handle \{' \
	'^ +(__)?snprintf$' '^ +usleep$' 'the [0-9]+ lines above, [0-9]+ more times' 'expire \{' '^--- trigger: SIGSEGV'
tid=$(awk 'NR == 1 { print $(NF - 4) }' freed.answer)
history --lines --fold-libraries --tid "$tid" --last 6 -i freed.rtit >calls
shows "history --lines --last --tid" calls '^ +main \{' '^ +handle \{' "^ +use_after_free.cc:$use +c->on_data" '^--- trigger'
tap_equal "history --time begins with the calls that are open" "_start {" "$(history --time 1ms, -i fib.data | head -n 1 |
	sed -E 's/^(ld-.*|_start).* \{/_start {/')"
tap_equal "history has the threads in order of time" 2 "$(rtit history -i freed.rtit | awk 'NR > 1 && !/trigger/ {
	if ($1 < last) exit; last = $1; seen[substr($0, 28, 7)] } END { if (!getline) for (tid in seen) n++; print n }')"

cp freed.rtit inlined.data
tap_equal "timeline --inline" '[true,false]' "[$(timeline inlined 'any(.name == "deliver")' --inline),$(
	timeline inlined 'any(.name == "deliver")')]"
tap_done

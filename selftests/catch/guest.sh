#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# guest.sh PART...: checks of rtit catch that run inside selftests/vm/run, at the top of the tree.
# Each PART is one of the part_ functions below. Prints TAP.
# shellcheck disable=SC2317 # the parts are called by name
workloads=$PWD/build/workloads
cases=$PWD/build/cases
. selftests/record/lib.sh

service=$workloads/service
launcher=()
laps=100
# When rtit attaches, the trace may begin in the kernel's copy of a probed instruction.
attached='1 time in .uprobes.:'
stopped='was stopped .* after the trigger'
[ -d /sys/bus/event_source/devices/rtit ] && stopped='was frozen at the trigger'

# Reading libc's debug file would take most of the time.
[ -d /usr/lib/debug ] && mount -t tmpfs none /usr/lib/debug

# catch ARG...: sets status. The answer goes to "answer", and all else to "errors".
catch() {
	rm -rf perf.data*
	status=0
	rtit catch "$@" >answer 2>errors || status=$?
}

# has NAME REGEX...: the answer has a line for each, and no warning but one that matches $allowed.
has() {
	local regex missing=0

	for regex in "${@:2}"; do
		grep -Eq -- "$regex" answer || { echo "# no /$regex/"; missing=1; }
	done
	! grep '^warning' answer | grep -qv "${allowed:-^$}" || missing=1
	[ "$missing" -eq 0 ] || cat answer errors | tap_note
	tap_result "$missing" "$1"
}

# The functions of the answer's last stack, from the innermost out to main or a thread's start.
chain() {
	awk '/^Call stack/ { chain = ""; done = 0 } /^Thread.*:$/ { done = 1 }
	     /^  #/ && !done { sub(/\+0x.*/, "", $2); chain = chain " " $2; done = $2 == "main" }
	     END { print substr(chain, 2) }' answer
}

snapshots() {
	find . -name 'perf.data*' | wc -l
}

# row FUNCTION CALLS: a regex for its row of the tree, with nearly all of the time.
row() {
	echo " (9[0-9]|100)\.[0-9]% .* $2 +[0-9]+ +$1\$"
}

slow_request() {
	catch --count 0 --min-interval 0 --slower-than handle_request=800ms -- "$service" "$1"
	tap_equal "$1: only the slow request is caught" "0 1 handled $2" \
		"$status $(snapshots) $(grep handled errors)"
	has "$1: the tree names the slow function" '^handle_request took 1\.[0-9]+ s' "$stopped" \
		'was in compact_cache' "$(row look_up 1)" "$(row compact_cache 1)" \
		'\| +(9[0-9][0-9] ms|1\.[0-9]+ s) +100\.0% .* handle_request$'
}

part_slow() {
	slow_request busy 1001
	has "it leads with the difference from a typical call" \
		'^A typical call, the median of [0-9]+ others, took [0-9.]+ [num]s' \
		'^The largest difference, .* was in compact_cache: .*, against none' \
		'^ +[0-9.]+ [num]s +1 \|.* look_up$' '^ +- +- \|.* compact_cache$'
	tap_equal "the answer can be had again" "$(cat answer)" "$(tap_must rtit catch -i perf.data)"
	if [[ $stopped == *frozen* ]]; then
		tap_equal "the trace ends with the slow request, the 701st" "701 0 0" \
			"$(calls handle_request -i perf.data)"
	fi
}

part_slow_elsewhere() {
	slow_request threads 4004
	slow_request child 1001
	catch --slower-than ' handle_request = 1.1 S ' -- "$service" nested
	has "a recursive call is timed from its own entry" '^handle_request took 1\.[1-9]' \
		'was in clock_nanosleep.*in the kernel or waiting' '[0-9]    handle_request$'
	tap_equal "it is the outermost" "handle_request serve main" "$(chain)"
}

part_exits() {
	local name

	for name in slow_tail slow_loop slow_exit; do
		catch --slower-than "$name=900ms" -- "$workloads/probed" slow "$name"
		has "$name is timed to its end" "^$name took 1\." "$(row "$name" 1)" "$(row nap 4)"
	done
}

part_clones() {
	tap_check "the compiler has split the function" grep 'handle\.part\.0' <(nm "$cases/parts")
	catch --slower-than handle=200ms -- "$cases/parts"
	has "a call of a part is a call of its function" '^handle took [3-9][0-9][0-9] ms' '#0 +handle\.part\.0'
	tap_equal "the call that fired has a duration" "1 true" "$(tap_must rtit profile --durations --json -i perf.data |
		jq -r '.functions[] | select(.name == "handle.part.0").durations | "\(.count) \(.max_ns > 3e8)"')"
}

# Debian's build is stripped, and its main loop calls only a part of this function.
part_redis() {
	redis-server --port 0 --unixsocket redis.sock --save '' >ready &
	target=$!
	wait_for grep -qs 'ready to accept' ready
	start_catch --slower-than aeProcessEvents=1ms -p "$target"
	tap_must wait "$catcher"
	allowed=$attached has "a part that has no symbol fires too" '^aeProcessEvents took'
	kill "$target"
}

# Lua's interpreter is linked into redis-server, and has no symbols there.
part_redis_unnamed() {
	local file callee script='local sum = 0; for i = 1, 100000 do sum = sum + i end; return sum'

	file=$(realpath "$(command -v redis-server)")
	redis-server --port 0 --unixsocket lua.sock --save '' >ready &
	target=$!
	wait_for grep -qs 'ready to accept' ready
	start_catch --slower-than evalCommand=20ms -m 16M -p "$target"
	tap_must redis-cli -s lua.sock eval "$script" 0 >/dev/null
	tap_must wait "$catcher"
	allowed=$attached has "a slow callee without a symbol is named by object and offset" \
		'^evalCommand took' "^The largest part, .* was in ${file##*/}\+0x[0-9a-f]+[.,]" \
		'^hint: .* install its debug package'
	callee=$(sed -nE 's/^The largest part, .* was in ([^ ,]+\+0x[0-9a-f]+).*/\1/p' answer)
	tap_check "$callee has an unwind entry" \
		grep -E "FDE .* pc=0*${callee##*+0x}\.\." <(readelf -wfN "$file")

	start_catch --slower-than "$callee=20ms" -m 16M -p "$target"
	tap_must redis-cli -s lua.sock eval "$script" 0 >/dev/null
	tap_must wait "$catcher"
	allowed=$attached has "a trigger takes that name" "^${callee/+/\\+} took" \
		"100\.0% .* 1 +[0-9]{6,} +${callee/+/\\+}$"
	kill "$target"
}

# jail CMD...: in a container, whose /opt/service is nowhere else. Replaces the shell.
jail() {
	# shellcheck disable=SC2016 # for the inner shell
	exec unshare --mount sh -c 'mount -t tmpfs none /opt && cp "$0" /opt && exec "$@"' "$service" "$@"
}

part_containers() {
	local file name

	mkdir -p root/{opt,usr}
	mount --bind /usr root/usr
	cp -d /lib /lib64 root
	cp "$service" root/opt
	for name in jail "chroot root"; do
		rm -f ready
		$name /opt/service forever >ready &
		target=$!
		wait_for test -s ready
		for file in /opt/service "/proc/$target/root/opt/service"; do
			catch --on "handle_request@$file" -p "$target"
			has "$name: a trigger in $file" '#0 +handle_request'
			record filtered.data --filter "filter parse_request @ $file" -p "$target" -- sleep 0.3
			tap_equal "$name: a filter in $file" "parse_request 0" "$(tap_must rtit profile --json -i filtered.data |
				jq -r '"\([.functions[] | select(.self_instructions > 0).name] | join(" ")) \(.errors)"')"
		done
		kill "$target"
	done
	umount root/usr
}

# timeout signals its child, and then the whole process group.
part_timeout() {
	local signal

	start_service
	for signal in TERM INT; do
		rm -rf perf.data* errors
		timeout -s $signal 1h rtit catch --count 0 -p "$target" >answer 2>errors &
		catcher=$!
		wait_for grep -qs watching errors
		kill -ALRM "$catcher"
		wait "$catcher"
		tap_equal "timeout -s $signal takes one snapshot" "1 1" "$(snapshots) $(grep -c '^Snapshot on demand' answer)"
	done
	kill "$target"
}

probe_long_nop() {
	catch --count 3 --min-interval 0 --on-usdt "long_nops:$1" -- "$cases/long-nops"
	has "$1: a USDT probe on a long NOP" "^long_nops:$1 was reached"
	tap_equal "$1: it fires each time in its function" "3 0 0" \
		"$(grep -c "#0 *$1+0x0" answer) $(calls "$1" -i perf.data.3 | cut -d ' ' -f 2-)"
}

part_long_nops() {
	catch --slower-than by_nop5=1h --on finished -- "$cases/long-nops"
	tap_equal "a probe on a long NOP leaves the counts" '[0,0,100,300]' \
		"$(tap_must rtit profile --json -i perf.data |
			jq -c '[.errors, .gaps, (.functions[] | select(.name == "by_nop5") | .calls, .self_instructions)]')"
	tap_equal "and the stack" "finished main" "$(chain)"
	probe_long_nop tick
}

# The newest kernels turn a probed NOP of 10 bytes into a call. Older ones refuse to probe it.
part_trampoline() {
	probe_long_nop tock
	tap_check "the kernel used its trampoline" grep -aqF '[uprobes-trampo' perf.data.3
	rm -rf perf.data*
	rtit catch --count 0 --min-interval 1h --on-usdt long_nops:tock -- "$cases/long-nops" >answer 2>errors &
	catcher=$!
	wait_for test -e perf.data
	sleep 1
	kill -USR2 "$catcher"
	tap_must wait "$catcher"
	tap_equal "many hits through it leave the counts" '[0,0,true,2]' \
		"$(tap_must rtit profile -g --json -i perf.data.2 | jq -c '[.errors, .gaps,
			(.functions[] | select(.name == "tock") | .calls > 5, (.self_instructions / .calls | round))]')"
}

part_exception() {
	catch --count 0 --slower-than shop::check_out=800ms -- "$workloads/throw"
	tap_equal "exceptions pass through a watched function" "0 1 caught 100, destroyed 102" \
		"$status $(snapshots) $(grep caught errors)"
	has "the slow call after them is right" '^shop::check_out took 1\.' \
		"$(row shop::charge_card 1)"
}

part_go() {
	catch --count 0 --slower-than main.handle=800ms --slower-than main.descend=1h -- "$workloads/grow"
	tap_equal "Go's stacks grow and move under watched functions" "0 1 moved 8 sum 4224" \
		"$status $(snapshots) $(grep moved errors)"
	# The scheduler decides whether enough calls come first to give columns for a typical one.
	allowed='which coroutine' has "the slow call is timed across the moves and its sleep" \
		'^main\.handle took 1\.' '(^|\|) +1\.[0-9]+ s +100\.0% .* main\.handle$'
	strip -o grow "$workloads/grow"
	catch --slower-than main.handle=800ms -- ./grow
	allowed='which coroutine' has "and so it is in a stripped copy" \
		'^main\.handle took 1\.' '#0 +main\.handle.* grow\.go:[0-9]+'
}

# crash HOW STATUS INNER-FRAMES REGEX...
crash() {
	catch --on-crash -- "$workloads/crash" "$1"
	has "$1: the signal" "$stopped" "${@:4}"
	tap_equal "$1: the status and the true call chain" "$2 $3read_section load_config main" \
		"$status $(chain | sed -E 's/.* (abort )/\1/')"
}

line_of() {
	grep -n -m 1 -F "$1" "$workloads/../../selftests/workloads/crash.c" | cut -d: -f1
}

part_smash() {
	crash smash 139 'copy_name ' '^SIGSEGV \(nothing is mapped at 0x4141414141\)' \
		"^  call +read_section.*crash\.c:$(line_of 'copy_name(0x4141414141)') -> copy_name" \
		'^  return +copy_name.* -> 0x4141414141 '
}

part_crashes() {
	crash smash-wide 139 'copy_name ' '^SIGSEGV \(general protection'
	crash smash-into-code 139 'copy_name ' 'a return went to decoy\+0x0' '#0 +decoy'
	crash null 139 '' '^SIGSEGV \(nothing is mapped at 0x0\)'
	crash handled 11 '' '^SIGSEGV'
	crash call 139 '0x0 ' '^SIGSEGV' "#1 .*crash\.c:$(line_of 'no_function();')\$"
	crash bus 135 '' '^SIGBUS'
	crash divide 136 '' '^SIGFPE \(division by zero' "#0 .*crash\.c:$(line_of '/ zero')\$"
	crash illegal 132 '' '^SIGILL'
	crash trap 133 '' '^SIGTRAP'
	crash abort 134 'abort ' '^SIGABRT'
	catch --on-crash -- sh -c "'$workloads/crash' null; exit 3"
	tap_equal "a child's crash is caught" "3 read_section load_config main" "$status $(chain)"
	catch --on-crash -- "$workloads/crash"
	tap_equal "no crash, no snapshot" "0 0 1" "$status $(snapshots) $(grep -c 'no trigger' errors)"
}

part_calls() {
	catch --on wait_for_disk -- "$service" asleep
	tap_equal "--on" "wait_for_disk look_up handle_request serve main" "$(chain)"
	catch --on-usdt service:answered -- "$service" asleep
	has "--on-usdt" '^service:answered was reached' '#0 +handle_request'
	catch --on "usleep@$(ldd "$service" | awk '/libc\.so/ { print $3 }')" -- "$service" asleep
	tap_equal "a function of a library" "usleep wait_for_disk look_up handle_request serve main" \
		"$(chain)"
}

# The counts of the workload's own functions, but main, which the trigger cuts short.
own_counts() {
	tap_must rtit profile --format json "$@" 2>/dev/null | jq -c '[.errors, .gaps, (.functions | sort_by(.name)[] |
		select((.object | endswith("/probed")) and (.name | test("^(by_|leaf|odd|pointers|run)"))) |
		[.name, .calls, .self_instructions])]'
}

# probes_leave_counts LABEL OPTION...: with more threads than CPUs, so that they move in mid-probe.
probes_leave_counts() {
	local name probes=() program=("$workloads/probed" 5 "$laps") plain=plain-$laps.data

	for name in push nop call jump jcc endbr rip ret pointer jump_to_pointer exit; do
		probes+=(--slower-than "by_$name@${program[0]}=1h")
	done
	[ -e "$plain" ] || record "$plain" -- "${program[@]}"
	catch "${@:2}" "${probes[@]}" --on "finished@${program[0]}" -- "${launcher[@]}" "${program[@]}"
	tap_equal "$1: the program runs as it did" "0 finished main" "$status $(chain)"
	tap_check "$1: the workload's functions are counted" grep '"by_push",[1-9]' <(own_counts -i "$plain")
	tap_equal "$1: counts are as without probes" "$(own_counts -i "$plain")" "$(own_counts -i perf.data)"
	tap_equal "$1: so are stacks" "$(own_stacks -i "$plain")" "$(own_stacks -i perf.data)"
}

own_stacks() {
	tap_must rtit profile --format folded "$@" 2>/dev/null | grep -E ';run(;(by_|leaf|odd|pointers)[a-z_]*)* [0-9]+$' |
		sed 's/.*;run/run/' | awk '{ sum[$1] += $2 } END { for (key in sum) print key, sum[key] }' | sort
}

part_probes() {
	probes_leave_counts uprobes
}

# The threads inherit their events from a process that has itself inherited them.
part_probes_in_child() {
	local launcher=(timeout 1h)

	probes_leave_counts "uprobes in a child"
}

part_probes_more() {
	probes_leave_counts "uprobes, short PSB period" -e "$(rtit caps --json | jq -r .pmu)/psb_period=0/u"
	laps=10 probes_leave_counts "uprobes, with the kernel" -m 64M -e "$(rtit caps --json | jq -r .pmu)//uk"
}

start_service() {
	"$service" forever >ready &
	target=$!
	wait_for test -s ready
}

# start_catch ARG...: in the background, as catcher.
start_catch() {
	rm -rf perf.data* errors
	# A shell would start it with SIGINT ignored.
	env --default-signal=INT rtit catch "$@" >answer 2>errors &
	catcher=$!
	wait_for grep -qs watching errors
}

# The first byte of handle_request in the service's memory.
first_byte() {
	local base offset

	base=$(awk '{ print substr($1, 1, index($1, "-") - 1); exit }' "/proc/$target/maps")
	offset=$(nm "$service" | awk '$3 == "handle_request" { print $1 }')
	dd if="/proc/$target/mem" bs=1 skip=$((0x$base + 0x$offset)) count=1 status=none | od -An -tx1 | tr -d ' '
}

is_unprobed() {
	local programs

	[ "$(first_byte)" = 55 ] && programs=$(/usr/sbin/bpftool prog show) &&
		[[ $programs != *' name on_site '* ]]
}

part_kill() {
	local file damaged=0

	start_service
	start_catch --count 0 --min-interval 0 --on handle_request -p "$target"
	tap_equal "the probe is in the target" cc "$(first_byte)"
	wait_for test -e perf.data.3
	kill -KILL "$catcher"
	wait "$catcher" 2>/dev/null
	tap_check "kill -9 leaves no probe" wait_for is_unprobed
	for file in perf.data*; do
		rtit catch -i "$file" >answer 2>&1 && grep -q '#0 *handle_request' answer && continue
		damaged=1
		{ echo "$file, of $(echo perf.data*):" && cat answer && rtit stat -i "$file"; } 2>&1 | tap_note
	done
	tap_result "$damaged" "kill -9 leaves each snapshot whole"

	start_catch --slower-than handle_request=800ms -p "$target"
	kill -USR1 "$target"
	tap_must wait "$catcher"
	allowed=$attached has "the target lives on, and can be watched again" "^handle_request took .* process $target\$" \
		"$(row wait_for_disk 1)"
	kill "$target"
}

# A thread that calls the function without pause is nearly always inside the probe when tracing
# resumes. That call was not traced, so it must not be the one that fires.
part_rearm() {
	mkfifo orders
	"$workloads/crew" 1 1000000000 orders >/dev/null &
	target=$!
	exec 3>orders
	start_catch --count 12 --min-interval 0 --on chore -p "$target"
	printf . >&3
	tap_must wait "$catcher"
	tap_equal "each snapshot of a busy function has the call that fired" "12 0" \
		"$(grep -c '#0 *chore' answer) $(grep -c 'has no trace' answer)"
	exec 3>&-
	kill "$target"
}

part_limits() {
	start_service
	start_catch --count 3 --min-interval 0 --on handle_request -p "$target"
	wait "$catcher"
	tap_equal "--count, with tracing resumed each time" "0 3 3" \
		"$? $(snapshots) $(grep -c '#0 *handle_request' answer)"
	tap_equal "a later snapshot has none of an earlier one" "0 0" \
		"$(calls handle_request -i perf.data.3 | cut -d ' ' -f 2-)"

	start_catch --count 0 --min-interval 1h --on handle_request -p "$target"
	wait_for test -e perf.data
	sleep 1
	kill -USR2 "$catcher"
	wait_for test -e perf.data.2
	kill -INT "$catcher"
	wait "$catcher"
	tap_equal "the rate limit holds back triggers, but not SIGUSR2 or Ctrl-C" "0 3 2 1" \
		"$? $(snapshots) $(grep -c '^Snapshot on demand' answer) $(grep -c 'more came too soon' errors)"
	kill "$target"
}

part_targets() {
	local trigger=(--slower-than "handle_request@$service=800ms") other

	start_service
	other=$target
	rm ready
	start_service
	mkdir /sys/fs/cgroup/watched
	echo "$target" >/sys/fs/cgroup/watched/cgroup.procs
	for where in "-p $target" "--cgroup watched" "--per-thread -p $target"; do
		# shellcheck disable=SC2086 # options
		start_catch "${trigger[@]}" $where
		kill -USR1 "$other"
		sleep 1.5
		kill -USR1 "$target"
		tap_must wait "$catcher"
		allowed=$attached has "${where% *}: another process does not fire it" "process $target\$" "$(row wait_for_disk 1)"
	done
	start_catch "${trigger[@]}" -a
	kill -USR1 "$other"
	tap_must wait "$catcher"
	allowed=$attached has "-a" "process $other\$" "$(row wait_for_disk 1)"
	kill "$target" "$other"

	unshare --pid --fork --mount-proc rtit catch --on-crash -- "$workloads/crash" null >answer 2>errors
	has "in a PID namespace" 'of process 2$' '#1 +load_config'
}

part_short_buffer() {
	catch -m 16K --slower-than handle_request=800ms -- "$service" busy
	has "a call that outlasts the buffer is shown in part" 'has only .* of this call.*raise -m' \
		'was in compact_cache' '100\.0% .* handle_request$'
}

# Each short wait is two records of 40 bytes, and a volume of the journal holds 256 KiB.
part_journal() {
	mkfifo silent
	catch -m 64K --on-crash -- bash -c "'$service' forever >ready & exec 3<>silent
		for ((i = 0; i < 7000; i++)); do read -r -t 0.0002 -u 3; done; kill -SEGV \$!; wait"
	allowed='only the newest trace' has "old mappings are known after the journal has turned over" '^SIGSEGV' 'nanosleep'
}

# refused NAME REGEX ARG...: and CMD does not run.
refused() {
	tap_fails "refused: $1" 125 "$2" rtit catch "${@:3}"
}

part_refusals() {
	local probed=("$workloads/probed" 1 1)

	refused "no such function" 'has no function nothing.*nothing@FILE' --on nothing -- "${probed[@]}"
	refused "no such USDT probe" 'has no USDT probe a:b' --on-usdt a:b -- "$service"
	refused "no such file" 'cannot look for f in /nowhere' --on f@/nowhere -- true
	refused "data in code" 'holds data' --slower-than has_data=1s -- "${probed[@]}"
	refused "a LOCK prefix" 'cannot run one of its' --on is_locked -- "${probed[@]}"
	refused "no exit" 'never returns' --slower-than never_returns=1s -- "${probed[@]}"
	refused "an IFUNC" IFUNC --on "strlen@$(ldd "$service" | awk '/libc\.so/ { print $3 }')" -- true
	refused "no file to search" 'as main@FILE' --on main -a -- true
	refused "nowhere to write" 'cannot write /nowhere/x' -o /nowhere/x --on-crash -- true
	tap_fails "a missing CMD" 127 'cannot run nothing' rtit catch --on main -- nothing
	echo 2 >/proc/sys/kernel/perf_event_paranoid
	chmod 777 .
	rm -rf perf.data*
	tap_fails "refused: no privilege" 125 'triggers need root' \
		setpriv --reuid 65534 "$(command -v rtit)" catch --on-crash -- true
}

# stacks: each thread's functions of the program, from the innermost out; "|" is where the real stack begins.
stacks() {
	awk '/^(Call stack|Thread.*:$)/ { if (chain) print chain; chain = "" }
	     /from the real stack/ { chain = chain "|" }
	     /^  #.*hang\.c/ { sub(/\+0x.*/, "", $2); chain = chain $2 " " }
	     END { print chain }' answer | sed 's/ $//' | sort
}

lock_line() {
	echo "hang\.c:$(grep -n "waits for $1" "$cases/../../selftests/cases/hang.c" | cut -d: -f1)\$"
}

start_hang() {
	rm -f ready
	"$cases/hang" "$1" >ready &
	target=$!
	wait_for test -s ready
}

part_hangs() {
	local locks=('pthread_mutex_lock' "transfer_ab.* $(lock_line b)" "transfer_ba.* $(lock_line a)")

	rm -rf perf.data* errors
	rtit catch --stuck transfer_ab=300ms -- "$cases/hang" deadlock >answer 2>errors &
	catcher=$!
	wait_for grep -qs transfer_ba answer
	has "--stuck names both threads of a deadlock, and their lock calls" \
		'^transfer_ab has been running for [0-9]' 'was blocked for [0-9.]+ m?s' "${locks[@]}"
	tap_equal "their stacks are from the trace" $'deadlock serve main\ntransfer_ab\ntransfer_ba' "$(stacks)"

	target=$(pgrep -x hang)
	catch -p "$target" -- sleep 0.1
	has "attaching after the deadlock gives both stacks" '^Snapshot on demand' 'was blocked for at least' "${locks[@]}"
	tap_equal "they are marked as real ones" $'|deadlock serve main\n|transfer_ab\n|transfer_ba' "$(stacks)"
	tap_equal "and are stored" "$(cat answer)" "$(tap_must rtit catch -i perf.data)"
	catch --stuck transfer_ba=100ms -p "$target"
	has "--stuck finds a call that began before it" '^transfer_ba has been running for at least' "${locks[@]}"
	catch --no-unwind -p "$target" -- true
	tap_equal "--no-unwind" "0 0" "$status $(grep -c '#0' answer)"
	kill "$target"
	wait "$catcher"
}

part_real_stacks() {
	local size=16K

	# intel_pt stops late, and the buffer must still reach back to the trigger.
	[[ $stopped == *frozen* ]] || size=256K
	start_hang spin
	catch -m "$size" -p "$target" -- sleep 0.1
	allowed='newest trace' has "a thread that spins" 'was running for' 'while \(!signalled\)'
	tap_equal "gets its callers from the real stack" "spin |poll_flag serve main" "$(stacks)"
	kill -USR1 "$target"
	wait "$target"
	tap_result $? "and goes on as before"

	start_hang crash
	start_catch --on-crash -p "$target"
	kill -USR1 "$target"
	tap_must wait "$catcher"
	tap_equal "a crash after attaching has its callers, and the other thread's" \
		$'event_loop |serve main\n|idle' "$(stacks)"
}

part_stuck() {
	catch --stuck leave_early=100ms -- "$cases/hang" jump
	tap_equal "a call that longjmp has left is not stuck" "0 0 1" "$status $(snapshots) $(grep -c 'no trigger' errors)"
	catch --stuck leave_early=100ms -- "$cases/hang" other
	tap_equal "nor if another is called in its place" "0 0 1" "$status $(snapshots) $(grep -c 'no trigger' errors)"
	catch --stuck nap=100ms -- "$cases/hang" tail
	has "one that has jumped into a library is" '^nap has been running' 'nanosleep'

	rm -f ready
	"$cases/hang-fp" deadlock >ready &
	target=$!
	wait_for test -s ready
	catch --stuck transfer_ab=500ms -p "$target"
	tap_equal "frames that need ptrace, which does not count as waking" 3 \
		"$(grep -Ec 'was blocked for at least ([4-9][0-9][0-9] ms|[0-9.]+ s)' answer)"
	tap_equal "they are whole" $'deadlock serve main\ntransfer_ab\ntransfer_ba' "$(stacks | tr -d '|' | sort)"
	kill "$target"
}

part_perf() {
	catch --on-crash -- "$workloads/crash" null
	tap_equal "perf reads a snapshot" "1 0" "$(perf_calls read_section perf.data)"
}

for part; do
	"part_$part"
done
tap_done

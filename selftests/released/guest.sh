#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# guest.sh DIR: the released rtit stores traces in DIR, and is a client of this tree's rtitd, which
# is also given the released configuration. Run as root in a guest, from the top of the tree.
# shellcheck disable=SC2119,SC2317 # the parts are called by name
set -u
keep=$(realpath "$1")
. selftests/released/lib.sh
. selftests/daemon/lib.sh

workloads=$top/build/workloads
mkdir bin
ln -s "$released/build/rtit" bin
PATH=$work/bin:$PATH

# Reading libc's debug file would take most of the time.
[ -d /usr/lib/debug ] && mount -t tmpfs none /usr/lib/debug

store() {
	tap_check 'it records a command' rtit record -o "$keep/fib.data" -- "$workloads/fib" 15
	tap_check 'threads, signals and a child' rtit record -o "$keep/scenes.data" -e rtit/cyc/u -- \
		"$top/build/answers/scenes" tails signals threads forks
	tap_check 'the kernel' rtit record -o "$keep/kernel.data" -e rtit//uk -- "$workloads/fib" 10
	tap_check 'it catches a slow call' rtit catch -o "$keep/slow.data" \
		--slower-than handle_request=800ms -- "$workloads/service" asleep
	tap_fails 'and a crash' 139 'wrote .*crash.data' rtit catch -o "$keep/crash.data" --on-crash -- \
		"$workloads/crash" smash
}

# has_chore FORMAT CAPTURE
has_chore() {
	client profile --format "$1" --capture "$2" -o "profile.$1" && zgrep -qa chore "profile.$1"
}

as_client() {
	local id format

	start_daemon
	start_crew 2 100
	id=$(client start --durations -p "$crew")
	work_crew
	tap_equal 'start and list' "$id tracing" "$(client list | awk 'NR > 1 { print $1, $3 }')"
	tap_equal 'stat' 'true 0 0' \
		"$(client stat --json --capture "$id" | jq -r '"\(.calls >= 200) \(.errors) \(.gaps)"')"
	tap_check 'stat as text' grep -q instructions <(client stat --capture "$id")
	tap_equal 'profile' '0 0 200' "$(calls "$id" chore)"
	for format in text folded svg pprof; do
		tap_check "profile --format $format" has_chore "$format" "$id"
	done
	tap_equal 'profile --durations' 200 "$(client profile --format json --durations --capture "$id" |
		jq '.functions[] | select(.name == "chore").durations.count')"
	tap_check 'stop' client stop "$id"
	tap_fails 'the capture is gone' 1 "no capture $id" client stat --capture "$id"

	id=$(client start --on-demand -p "$crew")
	work_crew
	tap_check 'profile --format callgrind, of a snapshot' has_chore callgrind "$id"
	work_crew
	tap_check 'catch --capture' grep -q '^Snapshot on demand.* (crew) of process' \
		<(client catch --capture "$id" 2>notes)
	client stop "$id"
	id=$(client start -- "$workloads/fib" 15 2>/dev/null)
	tap_equal 'start -- CMD' '0 0 1973' "$(calls "$id" fib)"
	stop_daemon
	end_crew
}

# starts FILE CAPTURE...: the daemon is left running on that file of DIR.
starts() {
	local capture

	cp "$keep/$1" conf
	run_daemon
	for capture in "${@:2}"; do
		tap_check "$1 starts the capture $capture" wait_for has_logged "capture $capture is tracing"
	done
}

# start_service PROGRAM PIDFILE
start_service() {
	rm -f ready
	"$1" forever >ready &
	service=$!
	wait_for test -s ready
	echo "$service" >"$2"
}

# slow_call_is_caught FILE CAPTURE
slow_call_is_caught() {
	kill -USR1 "$service"
	tap_check "$1: its trigger fires" wait_for has_logged "$2: a slow call of .* is in the snapshot"
	stop_daemon
	kill "$service"
	wait "$service" 2>/dev/null
}

# The example names nginx and PostgreSQL. Workloads stand in for them.
example() {
	mount -t tmpfs none /var/lib
	mkdir -p /run/postgresql
	objcopy --redefine-sym handle_request=exec_simple_query "$workloads/service" postgres
	start_service ./postgres /run/postgresql/15-main.pid
	start_crew 1 100
	echo "$crew" >/run/nginx.pid
	starts example.conf web database
	work_crew
	tap_equal 'example.conf: it counts' '0 0 100' "$(calls web chore)"
	tap_check 'example.conf: it exports' grep -q '^rtit_calls_total{capture="web"} [1-9]' \
		<(curl -sS --noproxy '*' http://127.0.0.1:9464/metrics)
	slow_call_is_caught example.conf database
	end_crew
	umount /var/lib
}

every_setting() {
	local fib

	start_service "$workloads/service" /run/service.pid
	mkfifo gate
	"$workloads/fib" 15 gate >/dev/null &
	fib=$!
	exec 3>gate
	echo "$fib" >/run/fib.pid
	starts processes.conf counted watched
	echo >&3
	wait "$fib"
	tap_equal 'processes.conf: it counts' '0 0 1973' "$(calls counted fib)"
	slow_call_is_caught processes.conf watched

	echo +pids >/sys/fs/cgroup/cgroup.subtree_control
	mkdir /sys/fs/cgroup/released
	starts cpus.conf cpu group
	stop_daemon
}

run_parts 'store as_client example every_setting' "${@:2}"

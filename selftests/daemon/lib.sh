# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# What the tests of rtitd share. Source this from the top of the tree; it moves to a directory of
# its own, which holds the daemon's socket, configuration, log and snapshots.
. selftests/lib/tap.sh

top=$PWD
PATH=$top/build:$PATH
work=$(mktemp -d)
chmod 755 "$work"
cd "$work" || exit
socket=$work/socket
daemon=
trap 'jobs -p | xargs -r kill -9 2>/dev/null; cd /; rm -rf "$work"' EXIT

# has_logged REGEX [COUNT]
has_logged() {
	[ "$(grep -cE "$1" log)" -ge "${2:-1}" ]
}

# configure LINE...: the lines follow those of a [daemon] section.
configure() {
	printf '%s\n' '[daemon]' "snapshot-dir = $work/snapshots" "$@" >conf
}

# With the file "conf" as it is.
run_daemon() {
	: >log
	rtitd --socket "$socket" --config conf 2>log &
	daemon=$!
	wait_for has_logged 'listening on' || tap_note <log
}

# start_daemon LINE...
start_daemon() {
	configure "$@"
	run_daemon
}

# reload LINE...
reload() {
	local before

	before=$(grep -cE 'reloaded|stays in force' log)
	configure "$@"
	kill -HUP "$daemon"
	wait_for has_logged 'reloaded|stays in force' $((before + 1))
}

stop_daemon() {
	kill "$daemon"
	tap_must wait "$daemon"
}

# client COMMAND ARG...
client() {
	tap_must rtit "$1" --socket "$socket" "${@:2}"
}

# api PATH [CURL OPTION]...
api() {
	curl -sS --noproxy '*' --max-time 120 --unix-socket "$socket" "${@:2}" "http://localhost$1"
}

# calls CAPTURE FUNCTION: errors, gaps, and the calls of the function.
calls() {
	client profile --format json --capture "$1" | jq -r --arg name "$2" \
		'"\(.errors) \(.gaps) \([.functions[] | select(.name == $name).calls] | add // 0)"'
}

# The number of samples in the pprof file on standard input, and the sum of their instructions.
samples_and_instructions() {
	gunzip | protoc --proto_path="$top/user/export" --decode=pprof.Profile pprof.proto |
		awk '/^sample / { samples++; n = 0 } /^  value:/ && ++n == 2 { sum += $2 }
			END { printf "%d %.0f\n", samples, sum }'
}

# start_crew THREADS CALLS: a workload that waits. Sets crew to its PID.
start_crew() {
	rm -f orders reports
	mkfifo orders reports
	"$top/build/workloads/crew" "$1" "$2" orders >reports &
	crew=$!
	exec {reports}<reports {orders}>orders
}

# One round of the crew's work.
work_crew() {
	printf . >&"$orders" && tap_must read -rt 120 -u "$reports"
}

# The shell reports a job's death on standard error.
end_crew() {
	exec {reports}<&- {orders}>&-
	kill "$crew" 2>/dev/null
	wait "$crew" 2>/dev/null
}

# run_parts ALL NAME...: run the functions that are named, or else all.
run_parts() {
	local part parts

	read -ra parts <<<"${2:+${*:2}}"
	[ $# -gt 1 ] || read -ra parts <<<"$1"
	for part in "${parts[@]}"; do
		"$part"
	done
	tap_done
}

#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# guest.sh PAGE...: run the examples of the manual, inside selftests/vm/run. Prints TAP.
#
# The examples of a page share a shell and a directory. With RTIT_VERBOSE, all output is shown.
. selftests/manual/lib.sh

top=$PWD

# For what a page cannot show: exact counts, and the files that it writes.
check_results() {
	local fib=21891

	case $1 in
	README.md) grep -q '>sqlite3VdbeExec' flame.svg ;;
	profiling.rst) grep -qE " 21,891 +fib " output.* && grep -q '>fib' flame.svg ;;
	timeline.rst) protoc --decode_raw <fib.pftrace | grep -q '"fib"' ;;
	coverage.rst) grep -qx "FNDA:$fib,fib" fib.info ;;
	debugging.rst) grep -q 'hit Breakpoint 1, expire' output.* ;;
	daemon.rst) grep -q '^rtit_capture_up{capture="service"} 1' output.* ;;
	comparing.rst) grep -qx 'status 3' output.* && grep -q '>print_packet' change.svg ;;
	library.rst) [ "$(grep -c '^thread ' output.2)" = 3 ] ;;
	getting-started.rst) grep -qE ' [1-9][0-9,]* +malloc ' output.3 ;;
	*) [ -s output.0 ] ;;
	esac
}

# on_terminal COMMAND SHOWN: print its screen once that has the lines shown, and quit it.
on_terminal() {
	local end=$((SECONDS + 30))

	tmux new-session -d -x 80 -y 24 "$1" || return
	until tmux capture-pane -p >screen && [ -z "$(missing "$2" screen)" ]; do
		[ "$SECONDS" -lt "$end" ] || break
		sleep 0.5
	done
	cat screen
	tmux send-keys q
	while tmux has-session 2>/dev/null && [ "$SECONDS" -lt $((end + 10)) ]; do
		sleep 0.1
	done
	! tmux kill-server 2>/dev/null
}

# run_example COMMAND SHOWN
run_example() {
	local status=0 start=$SECONDS output=output.$tap_count lacks lines

	: >"$output"
	case $1 in
	'rtit top '*) on_terminal "$@" ;;
	*) eval "$1" ;;
	esac </dev/null >>"$output" 2>&1 || status=$?
	# A reader, too, lets a job start before typing on.
	while lacks=$(missing "$2" "$output") && [[ $lacks && "$1 " == *' & '* ]] &&
		[ "$SECONDS" -lt $((start + 20)) ]; do
		sleep 0.2
	done
	if [ "$status" -ne 0 ] || [ -n "$lacks${RTIT_VERBOSE:-}" ]; then
		mapfile -t -n 50 lines <"$output"
		printf '# %s\n' "${lines[@]}" \
			"status $status after $((SECONDS - start)) s${lacks:+, and no line like: $lacks}"
	fi
	[ "$status" -eq 0 ] && [ -z "$lacks" ]
}

run_page() {
	local example command list

	tap_count=0 tap_failed=0
	mapfile -d '' list < <(examples "$top/$1")
	cd "$(mktemp -d)" && ln -s "$top"/{build,user,selftests,COPYING} . || exit
	for example in "${list[@]}"; do
		command=${example%%$'\n'*}
		# These start guests of their own. The demo's commands follow it on the page.
		[[ $command != 'make '@(demo|test) ]] || continue
		run_example "$command" "${example#*$'\n'}"
		tap_result $? "$command"
	done
	tap_check "the results are right" check_results "${1##*/}"
	jobs -p | xargs -r kill 2>/dev/null
	wait
	tap_done
}

# The daemon keeps its snapshots there.
mount -t tmpfs none /var/lib
# Reading libc's debug file would take most of the time.
[ ! -d /usr/lib/debug ] || mount -t tmpfs none /usr/lib/debug
export HOME=/tmp no_proxy='*'

for page; do
	tap_nested "${page##*/}" run_page "$page"
done
tap_done

#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# What rtitd does without a PT processor: its socket, its configuration file, and bad requests.
set -u
. selftests/daemon/lib.sh

lifecycle() {
	local status=0

	tap_fails 'no daemon' 1 'not listening on .*--socket' client list
	start_daemon
	tap_equal 'an empty list' '{"captures":[]}' "$(api /v1/captures | jq -c .)"
	tap_check 'the socket is closed to others' test "$(stat -c %a "$socket" | cut -c3)" = 0
	tap_fails 'a second daemon' 1 'another daemon is listening' rtitd --socket "$socket" -c conf
	tap_check 'it leaves the first alone' client list
	if [ -n "${RTIT_LONG:-}" ]; then
		kill -STOP "$daemon"
		tap_fails 'a stopped daemon' 1 'does not answer; is it stopped' \
			timeout 60 rtit list --socket "$socket"
	fi
	kill -9 "$daemon"
	wait "$daemon" 2>/dev/null
	tap_fails 'a stale socket, for a client' 1 'not listening' client list
	start_daemon
	tap_check 'a stale socket is replaced' client list
	stop_daemon || status=$?
	tap_equal 'SIGTERM: status 0, and no socket' '0 ' "$status $(find . -type s)"

	echo precious >file
	tap_fails 'a file in the way' 1 'not a socket' rtitd --socket file -c conf
	tap_equal 'it is kept' precious "$(<file)"
	tap_fails 'a long path' 1 '1 to 107 bytes' rtitd --socket "$(printf %0200d 0)" -c conf
	tap_fails 'a missing configuration' 1 'cannot read absent' rtitd --socket "$socket" -c absent
}

# refused NAME STATUS REGEX PATH [CURL OPTION]...
refused() {
	local status

	status=$(api "${@:4}" -o reply -w '%{http_code}')
	[[ $(jq -r .error reply) =~ $3 ]] || status+=" $(<reply)"
	tap_equal "$1" "$2" "$status"
}

# bad_order BODY REGEX
bad_order() {
	refused "the order $1" 400 "$2" /v1/captures -d "$1"
}

requests() {
	start_daemon
	refused 'an unknown path' 404 /v1/captures /v2/captures
	refused 'an unknown method' 405 'GET, POST' /v1/captures -X PUT
	refused 'an unknown capture' 404 'no capture 7' /v1/captures/7/profile
	refused 'a path for a snapshot' 404 . /v1/snapshots/..%2fconf
	refused 'escape codes stay text' 404 $'capture \e\\[2J' /v1/captures/%1b%5b2J
	tap_check 'as JSON spells them' grep -q u001B reply
	head -c 1M /dev/zero >large
	refused 'a large body' 413 '16 KiB' /v1/captures --data-binary @large
	bad_order '{' 'must be JSON'
	bad_order '[]' 'is an object'
	bad_order '{}' 'name one target'
	bad_order '{"pid":1,"cpus":"0"}' 'name one target'
	bad_order '{"pid":"1"}' 'whole number'
	bad_order '{"pid":4294967297}' 'from 1'
	bad_order '{"pid":2147483647}' 'no process'
	bad_order '{"pid":1,"pid":2}' duplicate
	bad_order '{"pid":1,"colour":1}' 'no setting "colour"'
	bad_order '{"pid":1,"filter":"filter main @ /x"}' 'only in .* configuration file'
	bad_order '{"cgroup":"/x"}' 'only in .* configuration file'
	bad_order '{"cpus":"0","export":true}' 'only in .* configuration file'
	bad_order '{"cpus":"zero"}' 'list of CPUs'
	bad_order '{"cpus":"0","lossless":true}' 'needs a process'
	bad_order '{"pid":1,"slower_than":["f"]}' slower-than
	bad_order '{"pid":1,"totals":false}' 'would do nothing'
	refused 'a process ID that has passed on' 400 'another now has its ID' /v1/captures \
		-d "{\"pid\":$$,\"start_time\":1}"

	tap_fails 'stop of an unknown capture' 1 'no capture 7' client stop 7
	tap_fails 'stop of a path' 1 'not the ID' client stop ../snapshots
	tap_fails 'stop of nothing' 2 'name the capture' client stop
	tap_fails 'start with a filter' 2 'configuration file' client start --filter x -p 1
	tap_fails 'start with a timer' 2 'rtit stop' client start -a -- sleep 1
	tap_fails 'start in no cgroup' 1 'no cgroup' client start --cgroup absent
	stop_daemon
}

# bad_file REGEX LINE...
bad_file() {
	printf '%b\n' "${@:2}" >bad.conf
	tap_fails "the file: $1" 1 "bad.conf:$1" rtitd --check -c bad.conf
}

check() {
	tap_must rtitd --check -c "$1" | jq -c .
}

configuration() {
	local expected='{"captures":{"web":{"buffer_size":524288,"export":true,"min_interval":0.5,"on":["f","g #2"],"pidfile":"/run/a b.pid"}},"daemon":{"listen":"9464"}}'

	printf '%s\n' '[daemon]' 'listen = 9464' '[capture web]' 'pidfile = /run/a b.pid' \
		'buffer-size = 512K' 'export = yes' 'on = f' 'on = g #2' 'min-interval = 500ms' >clean
	printf '%b\r\n' '\xef\xbb\xbf; Saved by Notepad' '[ Daemon ]' '\tLISTEN: 9464 # Prometheus' \
		'' '  [Capture "web"] ; ours' '    PidFile="/run/a b.pid"' '    buffer_size = 0.5 MiB ' \
		'    Export = TRUE' '    on\xc2\xa0=\xc2\xa0f' "    on = 'g #2'" '    min interval = 0.5 s' >untidy
	for event in rtit/cyc rtit/cyk/u rtit/cyc=on/ rtit//x cycles; do
		printf '%s\n' '[capture a]' 'pidfile = /run/a.pid' "event = $event" >event.conf
		tap_fails "--check rejects the event $event" 1 "capture a.: .*'$event'" rtitd --check -c event.conf
	done
	printf '%s\n' '[capture a]' 'pidfile = /run/a.pid' 'event = RTIT/ cyc, psb_period=3, tsc=0 /uk' >event.conf
	tap_check '--check needs no PMU for a good one' rtitd --check -c event.conf
	tap_equal 'a clean file' "$expected" "$(check clean)"
	tap_equal 'an untidy file' "$expected" "$(check untidy)"
	sed -E 's/^# (\[|[a-z-]+ = )/\1/' "$top/user/rtitd/rtitd.conf" >example
	tap_equal 'the example file' 'database web' "$(check example | jq -r '.captures | keys | join(" ")')"

	printf '%s\n' '[daemon]' 'Backlog = 0.25 GiB' '[capture a]' 'cpus = 0' 'CPU budget = 5 %' >budget
	tap_equal 'a backlog and a budget' '268435456 5 %' \
		"$(check budget | jq -r '"\(.daemon.backlog) \(.captures.a.cpu_budget)"')"

	bad_file '2: .*from 0.1% to 100%' '[capture a]' 'cpu-budget = 0.05'
	bad_file '1: cpus must come after' 'cpus = 0'
	bad_file '1: a section is' '[web]'
	bad_file '1: .* must end with' '[capture web'
	bad_file '1: .*name is a letter' '[capture 9]'
	bad_file '2: a line is NAME = VALUE' '[capture a]' 'lossless'
	bad_file "2: .*no setting 'pid'; name a pidfile" '[capture a]' 'pid = 7'
	bad_file '3: cpus is given twice' '[capture a]' 'cpus = 0' 'cpus = 1'
	bad_file '3: there is already' '[capture a]' 'cpus = 0' '[capture a]'
	bad_file '2: .*its unit' '[capture a]' 'min-interval = 5'
	bad_file '2: .*512K or 4M' '[daemon]' 'snapshot-quota = 1,5G'
	bad_file '2: .*a port or an address' '[daemon]' 'listen = example:80'
	bad_file '2: .*starts with /' '[daemon]' 'snapshot-dir = ~/x'
	bad_file '2: a line may have at most' '[capture a]' "on = $(printf %0300d 0)"
	bad_file '1: .*UTF-8' '\xff\xfe[\0d\0'
	bad_file ' \[capture a\]: name one target' '[capture a]'

	start_daemon '[capture a]' "pidfile = $work/absent"
	tap_check 'a capture waits for its target' has_logged 'capture a is waiting: .*absent'
	reload nonsense
	tap_check 'a bad file is not taken up' has_logged 'conf:3: .*stays in force'
	tap_check 'and the daemon goes on' client list
	stop_daemon
}

systemd() {
	local verdict

	configure
	: >log
	perl -MIO::Socket::UNIX -le '$s = IO::Socket::UNIX->new(Local => "notify", Type => SOCK_DGRAM);
		alarm 60; print while $_ !~ /STOP/ && defined $s->recv($_, 99)' >notices &
	wait_for test -S notify
	# shellcheck disable=SC2094 # stat reads its name, not its contents
	NOTIFY_SOCKET=$work/notify JOURNAL_STREAM=$(stat -c %d:%i log) \
		rtitd --socket "$socket" -c conf 2>log &
	daemon=$!
	tap_check 'the journal gets priorities' wait_for has_logged '^<6>listening on'
	reload
	stop_daemon
	wait
	tap_equal 'systemd hears when it is ready' 'READY=1 RELOADING=1 READY=1 STOPPING=1' "$(xargs <notices)"

	if ! command -v systemd-analyze >/dev/null; then
		tap_skip 'systemd accepts the unit' 'systemd is not installed'
		return
	fi
	sed "s|/usr/sbin|$top/build|; /^Documentation/d" "$top/user/rtitd/rtitd.service" >rtitd.service
	verdict=$(tap_must systemd-analyze verify ./rtitd.service 2>&1 | grep rtitd)
	tap_equal 'systemd accepts the unit' 'complaints: ' "complaints: $verdict"
}

run_parts 'lifecycle requests configuration systemd' "$@"

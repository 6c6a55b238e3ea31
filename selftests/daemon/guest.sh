#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# guest.sh [PART]...: rtitd at work. Run as root in a guest with two CPUs, from the top of the tree.
# With no PART, it runs all but soak, scrapers, nginx_workers, python_scrape and whole_cpus.
set -u
. selftests/daemon/services.sh
. selftests/daemon/soak.sh
. selftests/daemon/lib.sh

workloads=$top/build/workloads

# Reading libc's debug file would take most of the time.
[ -d /usr/lib/debug ] && mount -t tmpfs none /usr/lib/debug

# field CAPTURE NAME
field() {
	api "/v1/captures/$1" | jq -r ".$2"
}

# start_fib N: it waits until something is written to descriptor 3. Sets fib to its PID.
start_fib() {
	rm -f gate
	mkfifo gate
	"$workloads/fib" "$1" gate >/dev/null &
	fib=$!
	exec 3>gate
}

counting() {
	local id other terms

	terms=$(cd /sys/bus/event_source/devices/rtit/format && printf %s, *)
	printf '%s\n' '[capture a]' 'cpus = 0' "event = rtit/$terms/" >terms.conf
	tap_check '--check knows each term of the driver' rtitd --check -c terms.conf
	start_daemon
	start_fib 30
	start_crew 4 10000
	id=$(client start -p "$fib")
	other=$(client start -p "$crew")
	tap_fails 'a second capture of a process names the first' 1 "held by capture $id .pid $fib" \
		client start -p "$fib"
	echo >&3
	work_crew
	tap_equal 'the totals so far of a threaded program' '0 0 40000' "$(calls "$other" chore)"
	wait "$fib"
	tap_equal 'the calls of fib(30), after it has exited' '0 0 2692537' "$(calls "$id" fib)"
	work_crew
	tap_equal 'the totals go on' '0 0 80000' "$(calls "$other" chore)"
	tap_equal 'the list' "$id finished $other tracing" \
		"$(client list | awk 'NR > 1 { print $1, $3 }' | xargs)"
	client stop "$id"
	tap_fails 'a capture is gone once stopped' 1 "no capture $id" client stat --capture "$id"
	tap_check 'SIGTERM with a capture running' kill "$daemon"
	wait "$daemon"
	tap_equal 'it exits with status 0' 0 $?
	tap_check 'its target works on' work_crew
	end_crew
}

commands() {
	local id status=0

	start_daemon
	id=$(rtit start --socket "$socket" --stacks -- sh -c "$workloads/fib 15; exit 3" 2>/dev/null) ||
		status=$?
	tap_equal 'start -- CMD: its status, and its calls' '3 0 0 1973' "$status $(calls "$id" fib)"
	tap_check 'stacks' grep -q ';main;fib;fib' <(client profile --format folded --capture "$id")
	tap_fails 'start of a missing CMD' 127 'cannot run' client start -- ./absent
	tap_equal 'that leaves no capture' 1 "$(api /v1/captures | jq '.captures | length')"
	stop_daemon
}

# asks NAME FILTER EXPECTED CAPTURE OPTION...: jq's FILTER of that profile.
asks() {
	tap_equal "$1" "$3" "$(client profile --format json --capture "${@:4}" 2>notes | jq -c "$2")"
}

answers() {
	local chore='.functions[] | select(.name == "chore")' id

	start_daemon
	start_crew 2 100
	id=$(client start --durations -p "$crew")
	work_crew
	asks 'durations of a capture' "$chore | .durations.count" 200 "$id" --durations
	asks 'its call tree' '[.tree[] | select(.name == "chore").calls] | add' 200 "$id" -g
	tap_check 'its stacks by time, which alone have the waits' grep -q ';\[untraced\] [1-9]' \
		<(client profile --format folded --weight time --capture "$id")
	tap_fails 'a timeline needs history' 1 'needs a snapshot.*on_demand' \
		client timeline -o timeline --capture "$id"
	tap_fails 'so does coverage' 1 'only from a snapshot.*on_demand' \
		client profile --format lcov --capture "$id"
	client stop "$id"

	id=$(client start -p "$crew")
	tap_fails 'callees need stacks' 1 'start it with stacks' client profile --children --capture "$id"
	tap_fails 'durations must be asked for' 1 'start it with durations' \
		client profile --durations --capture "$id"
	client stop "$id"

	id=$(client start --on-demand -p "$crew")
	work_crew
	asks 'a profile of the history' "$chore | .calls" 200 "$id"
	tap_check 'it says that it is no more' grep -q 'only .* latest trace.*snapshots/' notes
	work_crew
	asks 'by thread' "[.threads[] | select(.tid != .pid)] | length" 2 "$id" --sort thread
	work_crew
	tap_equal 'a timeline of it' 200 "$(client timeline --format json --function chore \
		--capture "$id" 2>notes | jq '[.traceEvents[] | select(.name == "chore")] | length')"
	work_crew
	tap_check 'its branches' grep -q '=> .* chore+0x0' <(client script --itrace=c --capture "$id" 2>notes)
	work_crew
	tap_check 'its packets' grep -q ' TNT ' <(client dump --capture "$id" 2>notes)
	tap_check 'the answer of rtit catch' grep -q '^Snapshot on demand' <(client catch --capture "$id" 2>notes)
	stop_daemon
	rm -r snapshots
	end_crew
}

# dumps_open COUNT: the daemon has that many jitdump files open.
dumps_open() {
	[ "$(find "/proc/$daemon/fd" -lname '*/jit-*.dump*' | wc -l)" -eq "$1" ]
}

# All else keeps to CPU 0, so that no buffer fills.
whole_cpus() {
	local id

	taskset -pc 0 $$ >/dev/null
	start_daemon
	id=$(client start -C 1)
	taskset -c 1 "$workloads/jit" tsc >/dev/null
	tap_equal 'the totals of whole CPUs are up to date' '0 0 250' "$(calls "$id" jitted_second)"
	tap_check 'a process that has exited is forgotten' wait_for dumps_open 0
	tap_equal 'what it ran keeps its name' '0 0 100' "$(calls "$id" jitted_first)"
	stop_daemon
	taskset -pc 0,1 $$ >/dev/null
}

cpus_and_cgroups() {
	local root=/sys/fs/cgroup first second

	mountpoint -q $root || mount -t cgroup2 none $root
	echo +pids >$root/cgroup.subtree_control
	mkdir $root/rtit-test
	start_daemon
	first=$(client start -C 0)
	second=$(client start -C 1 --cgroup rtit-test)
	tap_fails 'a CPU that is taken names its holder' 1 "capture $second .CPUs 1 in .*rtit-test" \
		client start -C 1
	tap_fails 'a process beside CPUs' 1 "capture $first .*processes and CPUs at once" \
		client start -p $$
	client stop "$first"
	taskset -c 1 "$workloads/fib" 10 >/dev/null
	(echo 0 >$root/rtit-test/cgroup.procs && exec taskset -c 1 "$workloads/fib" 15 >/dev/null)
	tap_equal 'a cgroup capture sees only the cgroup' '0 0 1973' "$(calls "$second" fib)"
	stop_daemon
	rmdir $root/rtit-test
}

clients() {
	local id

	start_daemon
	start_crew 2 20000
	id=$(client start --lossless -p "$crew")
	mkfifo never
	api /v1/captures -X POST -T - <>never >/dev/null 2>&1 &
	api "/v1/captures/$id/profile?n=[1-200]" --parallel --parallel-immediate --parallel-max 50 \
		-o 'reply#1' -w '%{http_code}\n' >statuses 2>/dev/null &
	head -c 1M /dev/zero | api /v1/captures -X POST -T - >/dev/null 2>&1
	api /v1/captures -H "X: $(printf %0100000d 0)" >/dev/null 2>&1
	api / -X $'\x01 \r\n\r\n' >/dev/null 2>&1
	for _ in 1 2 3 4 5; do
		work_crew
	done
	wait $!
	tap_equal '50 clients at once are all answered' '200 200' "$(sort statuses | uniq -c | xargs)"
	tap_equal 'stalled and malformed requests disturb nothing' '0 0 200000' "$(calls "$id" chore)"
	stop_daemon
	end_crew
}

falling_behind() {
	local id

	start_daemon 'locked-memory = 4M'
	start_crew 1 200000
	tap_fails 'locked memory is bounded' 1 'locked-memory' client start -m 16M -p "$crew"
	id=$(client start --stacks -m 16K -p "$crew")
	kill -STOP "$daemon"
	work_crew
	sleep 0.5
	kill -CONT "$daemon"
	tap_check 'the log says how much was lost' wait_for has_logged 'fell behind.* s went untraced'
	tap_equal 'so do the status and the totals' 'true true' \
		"$(field "$id" 'lost_seconds >= 0.5') $(api "/v1/captures/$id/stat" | jq '.gaps > 0')"
	tap_fails 'so does a format that has no room for it' 0 'warning: .*lost' \
		client profile --format folded --capture "$id"
	stop_daemon
	end_crew
}

# next_pid PID: the next process gets that ID.
next_pid() {
	echo $(($1 - 1)) >/proc/sys/kernel/ns_last_pid
}

configured() {
	local section=('[capture crew]' "pidfile = $work/pid" 'export = yes') id old

	start_daemon "${section[@]}"
	start_crew 2 1000
	echo "$crew" >pid
	wait_for has_logged 'capture crew is tracing'
	work_crew
	reload "${section[@]}" '[capture other]' 'cpus = 0'
	work_crew
	tap_equal 'a reload leaves an unchanged capture alone' '0 0 4000' "$(calls crew chore)"
	tap_check 'a conflict in the file is logged' has_logged 'other is waiting: .*capture crew'

	reload "${section[@]}"
	old=$crew
	end_crew
	sleep 1
	next_pid "$old"
	"$workloads/crew" 1 1 orders &
	tap_equal 'a process ID is reused' "$old" $!
	tap_check 'the stale pidfile is not believed' wait_for has_logged 'pid is stale'
	tap_equal 'and the totals stay as they were' '0 0 4000' "$(calls crew chore)"
	kill $!

	start_crew 2 1000
	echo "$crew" >pid
	wait_for has_logged 'capture crew is tracing' 2
	work_crew
	tap_equal 'a restarted target is traced anew' '0 0 2000' "$(calls crew chore)"
	reload
	tap_fails 'a capture that leaves the file is stopped' 1 'no capture' client stop crew
	stop_daemon
	end_crew
}

# tcp PATH [CURL OPTION]...
tcp() {
	curl -sS --noproxy '*' --max-time 120 "${@:2}" "http://127.0.0.1:9464$1"
}

has_metric() {
	grep -qxF "$1" <(tcp /metrics)
}

# The crew is exported as "crew" on the loopback port 9464.
start_export() {
	busybox ip link set lo up
	start_crew 2 1000
	echo "$crew" >pid
	start_daemon 'listen = 9464' '[capture crew]' "pidfile = $work/pid" 'export = yes'
}

# during_interval CMD...: have the crew work three rounds while CMD takes a profile.
during_interval() {
	"$@" &
	wait_for grep -q ':24F8 0100007F:.* 01 ' /proc/net/tcp
	sleep 1
	work_crew && work_crew && work_crew
	wait $!
}

exported() {
	local calls

	start_export
	start_fib 5
	client start -p "$fib" >/dev/null
	work_crew
	tap_equal 'the port is on loopback' 0100007F:24F8 "$(awk '$4 == "0A" { print $2 }' /proc/net/tcp)"
	calls=$(api /v1/captures/crew/stat | jq .calls)
	wait_for has_metric "rtit_calls_total{capture=\"crew\"} $calls"
	tap_equal 'metrics, of the exported capture alone' "rtit_calls_total{capture=\"crew\"} $calls" \
		"$(tcp /metrics | grep ^rtit_calls_total)"
	tap_equal 'the port is read-only' 405 "$(tcp /metrics -X POST -o /dev/null -w '%{http_code}')"
	tap_equal 'it has no API, and no capture that is not exported' '404 404 400 ' \
		"$(tcp '/{v1/captures,debug/pprof/profile?capture=2,debug/pprof/profile?seconds=0}' \
			-o 'reply#1' --create-dirs -w '%{http_code} ')"
	during_interval tcp '/debug/pprof/profile?seconds=3' -o profile.gz
	tap_check 'a profile of an interval' grep -qa chore <(gzip -dc profile.gz)
	tcp '/debug/pprof/profile?seconds=300' >/dev/null 2>&1 &
	wait_for grep -q ':24F8 0100007F:.* 01 ' /proc/net/tcp
	SECONDS=0
	stop_daemon
	tap_equal 'SIGTERM does not wait out a scraper' '0 1' "$? $((SECONDS < 100))"
	echo >&3
	end_crew
}

snapshots() {
	find snapshots -maxdepth 1 -name '*.data' | sort
}

crash_crew() {
	printf ! >&"$orders"
	wait "$crew"
} 2>/dev/null

triggers() {
	local id name size

	start_daemon
	start_crew 1 1
	id=$(client start --on chore --on-crash --min-interval 0 -m 64K -p "$crew")
	work_crew
	wait_for has_logged 'a call of chore is in the snapshot'
	tap_equal 'a trigger leaves a snapshot that decodes' 'true 0' "$(
		tap_must rtit profile --format json -i "$(snapshots)" |
			jq -r '"\(any(.functions[]; .name == "member")) \(.errors)"')"
	tap_check 'the CLI lists it' grep -E "^$id .* /.*\.data +chore was called$" <(client list --snapshots)
	tap_check 'its files are cached beside it' wait_for compgen -G 'snapshots/.debug/.build-id/*/*/elf'
	tap_equal 'the capture itself decodes nothing' 0 "$(field "$id" decoded_bytes)"
	name=$(api "/v1/captures/$id/snapshots" -X POST | jq -r .name)
	tap_check 'a snapshot on request can be fetched' cmp "snapshots/$name" <(api "/v1/snapshots/$name")
	tap_check '--triggered passes over it' grep '^chore was called' <(client catch --capture "$id" --triggered)

	size=$(stat -c %s "snapshots/$name")
	reload "snapshot-quota = $((size * 5 / 2 < 65536 ? 65536 : size * 5 / 2))"
	api "/v1/captures/$id/snapshots?n=[1-8]" -X POST >/dev/null
	crash_crew
	wait_for has_logged 'a crash is in the snapshot'
	tap_check 'the oldest snapshots make way' test "$size" -gt 0 -a ! -e "snapshots/$name"
	tap_equal 'the rest are within the quota, the crash last' "true $(snapshots | tail -n 1)" "$(
		api /v1/snapshots | jq -r --argjson quota "$(awk '/quota/ { print $3 }' conf)" \
			'.snapshots | "\(map(.bytes) | add <= $quota) snapshots/\(last.name)"')"
	tap_check 'and so is their cache' test "$(find snapshots -type f -printf '%s\n' | awk '{ n += $1 } END { print n }')" \
		-le "$(awk '/quota/ { print $3 }' conf)"
	tap_check 'the capture ends with its target' wait_for has_logged "capture $id has finished"
	end_crew

	start_crew 1 1000
	id=$(client start --totals --on-crash -p "$crew")
	work_crew
	tap_equal 'totals and a trigger at once' '0 0 1000' "$(calls "$id" chore)"
	crash_crew
	tap_check 'it has its snapshot too' wait_for has_logged "capture $id: a crash is in"
	stop_daemon
	end_crew

	start_daemon
	start_crew 1 1
	id=$(client start --on-crash -p "$crew")
	cp "$(snapshots | tail -n 1)" "snapshots/20000101T000000.000000Z-$id.data"
	tap_fails "--triggered takes none from an earlier daemon's capture of that ID" 1 'no snapshot from a trigger' \
		client catch --capture "$id" --triggered
	stop_daemon
	end_crew
}

flight_recorder() {
	local service

	rm -rf snapshots
	"$workloads/service" forever >ready &
	service=$!
	wait_for test -s ready
	echo "$service" >pid
	start_daemon '[capture slow]' "pidfile = $work/pid" 'slower-than = handle_request=800ms'
	kill -USR1 "$service"
	wait_for has_logged 'slow: a slow call of handle_request is in the snapshot'
	tap_check "a trigger in the file catches the slow call" \
		grep -Eq ' (9[0-9]|100)\.[0-9]% .* wait_for_disk$' <(tap_must rtit catch -i "$(snapshots)")
	stop_daemon
	kill "$service"
	wait "$service" 2>/dev/null
}

# first_byte PID: of chore(), which a uprobe replaces.
first_byte() {
	local base offset

	base=$(awk -F- '/crew$/ { print $1; exit }' "/proc/$1/maps")
	offset=$(nm "$workloads/crew" | awk '$3 == "chore" { print $1 }')
	dd if="/proc/$1/mem" bs=1 count=1 skip=$((0x$base + 0x$offset)) status=none | od -An -tx1 | xargs
}

killed() {
	local before snapshot intact=0

	rm -rf snapshots
	start_daemon
	start_crew 1 30000
	client start --lossless -m 32K -p "$crew" >/dev/null
	kill -STOP "$daemon"
	printf .......... >&"$orders"
	sleep 1
	tap_check 'a lossless capture holds its target' test "$(timeout 1 cat <&"$reports" | wc -l)" -lt 10
	tap_check 'it waits for the reader' wait_for sh -c "grep -q wait_for_reader /proc/$crew/task/*/wchan"
	kill -9 "$daemon"
	wait "$daemon" 2>/dev/null
	tap_check 'after kill -9, it is let go' read -rt 60 -u "$reports"
	end_crew

	start_daemon
	start_crew 1 100000000
	before=$(first_byte "$crew")
	client start --on chore --min-interval 0 -m 256K -p "$crew" >/dev/null
	tap_equal 'a probe is in place' cc "$(first_byte "$crew")"
	printf . >&"$orders"
	wait_for has_logged 'is in the snapshot' 2
	wait_for compgen -G 'snapshots/.partial/*' >/dev/null
	kill -9 "$daemon"
	wait "$daemon" 2>/dev/null
	tap_equal 'after kill -9, it is gone' "$before" "$(first_byte "$crew")"
	for snapshot in $(snapshots | tail -n 3); do
		[ "$(tap_must rtit stat --json -i "$snapshot" | jq '.partial or .errors > 0')" != false ] ||
			intact=$((intact + 1))
	done
	tap_equal 'no snapshot is damaged' "$(snapshots | tail -n 3 | wc -l)" "$intact"
	touch snapshots/.partial/leftover
	start_daemon
	tap_check 'the daemon starts again, and traces' client start --on-demand -p "$crew"
	tap_equal 'what it had half written is cleared away' 'left: ' "left: $(ls -A snapshots/.partial)"
	stop_daemon
	end_crew
}

access() {
	local gid=4242 id path
	local member=(setpriv --reuid 1000 --regid 1000 --groups "$gid")
	local stranger=(setpriv --reuid 1001 --regid 1001 --clear-groups)

	rm -rf snapshots
	{ grep -v ^rtit: /etc/group && echo "rtit:x:$gid:"; } >group
	mount --bind group /etc/group
	cp "$top/build/rtit" .
	start_daemon
	start_crew 1 1
	tap_equal 'the capabilities that it keeps' 000001c4002a0024 \
		"$(awk '/^CapPrm/ { print $2 }' "/proc/$daemon/status")"
	id=$("${member[@]}" ./rtit start --socket "$socket" --on-demand -p "$crew")
	work_crew
	path=$(api "/v1/captures/$id/snapshots" -X POST | jq -r .path)
	tap_check 'a member of the group starts a capture and reads its snapshot' \
		"${member[@]}" grep -q PERFILE2 "$path"
	tap_fails 'another user cannot use the socket' 1 'no permission.*group rtit' \
		"${stranger[@]}" ./rtit list --socket "$socket"
	tap_fails 'or read a snapshot' 1 'Permission denied' "${stranger[@]}" cat "$path"
	chmod 666 "$socket"
	tap_fails 'not even with the socket opened up' 1 'only root and the group' \
		"${stranger[@]}" ./rtit list --socket "$socket"
	tap_fails 'a client in another PID namespace' 1 'another PID namespace' \
		unshare --pid --fork ./rtit start --socket "$socket" -p 1
	stop_daemon
	end_crew
	umount /etc/group
}

# It needs Debian's prometheus and golang-go.
scrapers() {
	local query='http://127.0.0.1:9090/api/v1/query?query=rtit_calls_total' calls pprof

	pprof=$(compgen -G '/usr/lib/go-*/pkg/tool/linux_amd64/pprof' | tail -n 1)
	hash prometheus "$pprof" || exit
	start_export
	work_crew
	calls=$(api /v1/captures/crew/stat | jq .calls)
	tap_check 'promtool finds no fault in the metrics' promtool check metrics < <(tcp /metrics)
	echo "scrape_configs: [{job_name: rtit, scrape_interval: 2s, static_configs: [{targets: ['127.0.0.1:9464']}]}]" >prometheus.yml
	prometheus --config.file prometheus.yml --storage.tsdb.path tsdb \
		--web.listen-address 127.0.0.1:9090 2>prometheus.log &
	patience=180 wait_for sh -c "curl -s --noproxy '*' '$query' | grep -q crew"
	tap_equal 'Prometheus scrapes it' "$calls" \
		"$(curl -s --noproxy '*' "$query" | jq -r '.data.result[0].value[1]')"
	kill $!
	wait $!

	during_interval env HOME="$work" "$pprof" -raw -output raw \
		'http://127.0.0.1:9464/debug/pprof/profile?seconds=10' 2>/dev/null
	tap_equal "Go's pprof reads the calls of the interval" 6000 "$(
		"$pprof" -top -sample_index calls -nodefraction 0 pprof/*.pb.gz 2>&1 |
			awk '$NF == "chore" { print $1 }')"
	tap_equal 'it has no run-time address' '1 0' "$(grep -cm 1 chore raw) $(grep -cE '0x[0-9a-f]{9}' raw)"
	stop_daemon
	end_crew
}

# An interpreter has more stacks than Pyroscope accepts.
python_scrape() {
	local samples sum all_samples all_sum

	busybox ip link set lo up
	rm -f orders reports
	mkfifo orders reports
	/usr/bin/python3 -uc 'print(); input(); import argparse, json; print(); input()' \
		<orders >reports &
	crew=$!
	exec {orders}>orders {reports}<reports
	tap_must read -rt 120 -u "$reports"
	wait_for grep -q '^0 0x0 ' "/proc/$crew/syscall"
	echo "$crew" >pid
	start_daemon 'listen = 9464' '[capture python]' "pidfile = $work/pid" 'export = yes' \
		'lossless = yes'
	tcp '/debug/pprof/profile?seconds=90' --max-time 300 -o profile.gz &
	wait_for grep -q ':24F8 0100007F:.* 01 ' /proc/net/tcp
	sleep 1
	echo >&"$orders"
	tap_must read -rt 120 -u "$reports"
	tap_must wait $!
	read -r samples sum < <(samples_and_instructions <profile.gz)
	read -r all_samples all_sum < <(client profile --format pprof --capture python |
		samples_and_instructions)
	echo "$all_samples samples became $samples, in $(gunzip <profile.gz | wc -c) bytes" | tap_note
	tap_equal "a scrape of Python is folded to Pyroscope's limits" '1 1 1' \
		"$((all_samples > 16000)) $((samples <= 16000)) $(($(gunzip <profile.gz | wc -c) <= 4 << 20))"
	tap_equal 'and keeps every instruction' "$all_sum" "$sum"
	tap_check 'and says that it is folded' grep -qa 'are folded' <(gunzip <profile.gz)
	stop_daemon
	end_crew
}

usual='counting commands answers cpus_and_cgroups clients falling_behind configured exported'
run_parts "$usual triggers flight_recorder killed access descendants locked_memory budget" "$@"

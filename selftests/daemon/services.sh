# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2016,SC2154
#
# Parts of guest.sh, for services that run for ever: their workers, and what they may cost.

# A shell whose two children each run fib(15) when descriptors 3 and 4 are written to.
start_workers() {
	rm -f gate1 gate2
	mkfifo gate1 gate2
	sh -c '"$0" 15 gate1 & "$0" 15 gate2 & wait' "$workloads/fib" >/dev/null &
	master=$!
	exec 3>gate1 4>gate2
	echo "$master" >master.pid
	pgrep -nP "$master" >worker.pid
}

# worker_calls CAPTURE...: let the workers run.
worker_calls() {
	local capture

	echo >&3
	echo >&4
	wait "$master"
	result=$(for capture; do calls "$capture" fib; done | xargs)
}

descendants() {
	local id section=('[capture web]' "pidfile = $work/master.pid")

	start_workers
	start_daemon "${section[@]}"
	worker_calls web
	tap_equal 'a pidfile capture has the workers that exist' '0 0 3946' "$result"
	start_workers
	reload "${section[@]}" 'descendants = no'
	worker_calls web
	tap_equal 'unless it says otherwise' '0 0 0' "$result"
	start_workers
	reload "${section[@]}" '[capture worker]' "pidfile = $work/worker.pid"
	worker_calls web worker
	tap_equal 'a worker that has a capture of its own is left to that' '0 0 1973 0 0 1973' "$result"

	reload
	start_workers
	id=$(client start -p "$(<worker.pid)")
	reload "${section[@]}"
	tap_check 'one that is held already is skipped with a warning' \
		has_logged "capture web: process $(<worker.pid) .fib. was not traced because another"
	tap_fails 'and that capture is not exact' 3 '' client stat --strict --capture web
	worker_calls "$id"
	tap_check 'the other is' client stat --strict --capture "$id"

	reload
	start_workers
	client start -p "$master" 2>notes >/dev/null
	tap_check 'rtit start says what -p leaves out' grep -q '2 descendants.*--descendants' notes
	worker_calls
	start_workers
	id=$(client start -p "$(pgrep -d , -P "$master")")
	worker_calls "$id"
	tap_equal 'and takes a list' '0 0 3946' "$result"
	stop_daemon
}

# The buffers of the first must leave room for the last.
locked_memory() {
	local i sections=()

	for i in 1 2 3; do
		sleep 600 &
		echo $! >"$i.pid"
		sections+=("[capture c$i]" "pidfile = $work/$i.pid")
	done
	start_daemon 'locked-memory = 32M' "${sections[@]}"
	tap_equal 'captures that fit with buffers of 4M all start, with those' 6 \
		"$(awk '/perf_event/ { print $1 }' "/proc/$daemon/maps" |
			while IFS=- read -r from to; do echo $((0x$to - 0x$from)); done | grep -cx $((4 << 20)))"
	stop_daemon
	xargs kill < <(cat ./[123].pid)
}

cpu_ticks() {
	awk '{ print $14 + $15 }' "/proc/$daemon/stat"
}

# In percent.
shares() {
	jq -r '.instructions as $all | [.functions[] | select(.name | IN("most", "some", "least")) |
		.self_instructions * 100 / $all] | sort | @tsv'
}

pprof_instructions() {
	client profile --format pprof --capture "$1" 2>/dev/null | samples_and_instructions |
		cut -d' ' -f2
}

budget() {
	local seconds=8 ticks used exact blend
	[ -z "${RTIT_LONG:-}" ] || seconds=60

	exact=$(tap_must rtit profile --format json -- "$workloads/blend" 500 | shares)
	"$workloads/blend" &
	blend=$!
	echo "$blend" >blend.pid
	start_daemon 'listen = 9464' '[capture blend]' "pidfile = $work/blend.pid" 'cpu-budget = 5 %' \
		'export = yes'
	ticks=$(cpu_ticks)
	sleep "$seconds"
	used=$((($(cpu_ticks) - ticks) * 10 / seconds))
	client profile --format json --capture blend >result 2>notes
	echo "rtitd used $used per mille; shares $(shares <result) of $exact" | tap_note
	[ -z "${RTIT_LONG:-}" ] || tap_check 'a budget of 5% takes at most 7%' test "$used" -le 70
	tap_equal 'the result says what it covers, and is not exact' 'false true 0 0' \
		"$(jq -r '"\(.exact) \(.coverage > 0 and .coverage < 0.6) \(.errors) \(.gaps)"' result)"
	tap_equal 'its shares are those of an exact run' 3 "$(printf '%s\t%s\n' "$exact" "$(shares <result)" |
		awk '{ for (i = 1; i <= 3; i++) close_ += ($i - $(i + 3)) ^ 2 < 9; print close_ }')"
	tap_check 'the metrics have the time that was left out' grep -Eq \
		'^rtit_paused_seconds_total.* [1-9]' <(curl -sS --noproxy '*' http://localhost:9464/metrics)
	tap_fails 'a budget is not lossless' 2 'does not go with --lossless' \
		client start --cpu-budget 5% --lossless -p $$
	kill "$blend"
	wait_for has_logged 'capture blend has finished'
	tap_equal 'pprof is scaled up by that share' true "$(client profile --format json --capture blend \
		2>/dev/null | jq "(.instructions / .coverage / $(pprof_instructions blend) - 1 | fabs) < 0.01")"
	stop_daemon
}

# Debian's own configuration, and the example in the manual.
nginx_workers() {
	local requests=200

	mount -t tmpfs none /var/log/nginx
	mount -t tmpfs none /var/lib/nginx
	nginx
	wait_for curl -sf --noproxy '*' -o /dev/null http://127.0.0.1/
	start_daemon "$(sed -n '/^\t\[capture web\]/,/^$/p' "$top/Documentation/daemon.rst" | sed '/^$/q')"
	curl -s --noproxy '*' -H 'Connection: close' -Z "http://127.0.0.1/?[1-$requests]" >/dev/null 2>&1
	tap_equal 'a running nginx has several workers' 2 "$(pgrep -cf 'nginx: worker')"
	tap_equal 'and the example counts their requests' "0 0 $requests" \
		"$(calls web ngx_http_process_request)"
	stop_daemon
	nginx -s stop
}

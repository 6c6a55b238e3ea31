# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
#
# The part of guest.sh that watches the daemon's memory and descriptors.

# Memory in KiB, and descriptors. The kernel's rings are left out: their size is fixed, but their
# pages count as resident only once they are read.
footprint() {
	local descriptors=(/proc/"$daemon"/fd/*)

	echo "$(awk '/^RssAnon/ { print $2 }' "/proc/$daemon/status") ${#descriptors[@]}"
}

# has_descriptors MOST: for a moment, the daemon also has those of a request and of a process.
has_descriptors() {
	[ "$(footprint | cut -d ' ' -f 2)" -le "$1" ]
}

# churn PROCESSES SECONDS: have the traced shell run that many, evenly over at least that time.
churn() {
	echo "$1 $2" >&"$orders"
	read -rt $(($1 * 5 + $2 + 60)) -u "$reports"
}

# With RTIT_SOAK, a process a second for that long. Left in the decoder's caches, the code of each
# would take about 170 KiB.
soak() {
	local seconds=${RTIT_SOAK:-0} count=${RTIT_SOAK:-40} warm_up=20 id early late

	start_daemon
	rm -f orders reports
	mkfifo orders reports
	# shellcheck disable=SC2016 # the inner shell expands them
	bash -c 'while read -r count seconds; do
		for ((n = 1, start = ${EPOCHREALTIME/.}; n <= count; n++)); do
			"$0" 5 >/dev/null
			while ((${EPOCHREALTIME/.} < start + n * seconds * 1000000 / count)); do read -rt 0.5; done
		done
		echo
	done' "$workloads/fib" <orders >reports &
	crew=$!
	exec {orders}>orders {reports}<reports
	id=$(client start --lossless -m 256K ${RTIT_SOAK:+--stacks} -p "$crew")
	churn $warm_up 0
	calls "$id" fib >/dev/null
	read -ra early < <(footprint)
	churn "$count" "$seconds"
	tap_equal "every call of $count more short-lived processes" "0 0 $(((warm_up + count) * 15))" \
		"$(calls "$id" fib)"
	read -ra late < <(footprint)
	echo "KiB and descriptors: ${early[*]}, then ${late[*]}" | tap_note
	# A burst of trace may take the cache of blocks into one more huge page.
	tap_check 'memory stays flat' test "${late[0]}" -lt $((early[0] + 2048 + 256))
	tap_check 'descriptors stay flat' wait_for has_descriptors $((early[1] + 2))

	client stop "$id"
	read -ra early < <(footprint)
	for _ in 1 2 3; do
		client stop "$(client start --totals --on-crash -p "$crew")"
	done
	tap_check 'captures that come and go leave no descriptor' \
		wait_for has_descriptors $((early[1] + 2))
	stop_daemon
	end_crew
}

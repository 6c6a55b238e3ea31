# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# TAP for shell tests. Source this, call the checks, and end with tap_done.
# With RTIT_TIMES, each result is followed by the seconds since the start.

tap_count=0
tap_failed=0
# What went wrong since the last result. It is a file so that subshells can add to it.
tap_faults=$(mktemp -u --tmpdir tap-faults.XXXXXXXXXX)

# Print standard input as TAP diagnostics.
tap_note() {
	sed 's/^/# /'
}

# tap_fault MESSAGE: fail the next check, whatever it finds.
tap_fault() {
	echo "$1" >>"$tap_faults"
}

# tap_must CMD...: run CMD, and fail the next check if it fails. This is for where its status would
# be lost: in a pipeline, a substitution or a set-up step. SIGPIPE only means that the reader is done.
tap_must() {
	local tap_status=0

	"$@" || tap_status=$?
	[[ $tap_status =~ ^(0|141)$ ]] || tap_fault "status $tap_status from: $*"
	return "$tap_status"
}

# wait_for CMD...: until it succeeds. After $patience seconds, or 60, the next check fails.
wait_for() {
	local end=$((SECONDS + ${patience:-60}))

	until "$@"; do
		if [ "$SECONDS" -ge "$end" ]; then
			tap_fault "timed out waiting for: $*"
			return 1
		fi
		sleep 0.1
	done
}

# tap_result STATUS NAME
tap_result() {
	tap_count=$((tap_count + 1))
	if [ -e "$tap_faults" ]; then
		tap_note <"$tap_faults"
		rm "$tap_faults"
		set -- 1 "${2% # SKIP *}"
	fi
	if [ "$1" -eq 0 ]; then
		echo "ok $tap_count $2"
	else
		echo "not ok $tap_count $2"
		tap_failed=$((tap_failed + 1))
	fi
	[ -z "${RTIT_TIMES:-}" ] || echo "# $SECONDS s"
}

# tap_skip NAME REASON
tap_skip() {
	tap_result 0 "$1 # SKIP $2"
}

# tap_check NAME CMD...: CMD succeeds. Its output is shown only if it does not.
tap_check() {
	local output status=0

	output=$("${@:2}" 2>&1) || status=$?
	[ "$status" -eq 0 ] || tail -n 40 <<<"$output" | tap_note
	tap_result "$status" "$1"
}

# tap_equal NAME EXPECTED ACTUAL: the two are equal, and not empty.
tap_equal() {
	if [ -n "$2" ] && [ "$2" = "$3" ]; then
		tap_result 0 "$1"
	else
		printf 'expected: %s\nactual:   %s\n' "$2" "$3" | tap_note
		tap_result 1 "$1"
	fi
}

# tap_fails NAME STATUS REGEX CMD...: CMD exits with STATUS and its standard error matches.
tap_fails() {
	local errors status=0

	errors=$(tap_faults=/dev/null "${@:4}" 2>&1 >/dev/null) || status=$?
	if [ "$status" -eq "$2" ] && [[ $errors =~ $3 ]]; then
		tap_result 0 "$1"
	else
		printf 'expected: status %s, /%s/\nactual:   status %s, %s\n' \
			"$2" "$3" "$status" "$errors" | tap_note
		tap_result 1 "$1"
	fi
}

# tap_nested NAME CMD...: adopt the results of CMD, which prints TAP, under the prefix NAME.
# It is a failure of its own if CMD fails with no failed test, or does not keep to its plan.
tap_nested() {
	local line output status=0 planned='' first=$tap_count failed=$tap_failed

	output=$("${@:2}" 2>&1) || status=$?
	while IFS= read -r line; do
		if [[ $line =~ ^(not )?ok\ [0-9]+\ (-\ )?(.*) ]]; then
			tap_result "${#BASH_REMATCH[1]}" "$1: ${BASH_REMATCH[3]}"
		elif [[ $line =~ ^1\.\.([0-9]+) ]]; then
			planned=${BASH_REMATCH[1]}
		elif [ -n "$line" ]; then
			echo "# ${line#\# }"
		fi
	done <<<"$output"
	if [ "$planned" != $((tap_count - first)) ] ||
		{ [ "$status" -ne 0 ] && [ "$tap_failed" -eq "$failed" ]; }; then
		tap_result 1 "$1: ran to its end (status $status)"
	fi
}

tap_done() {
	[ ! -e "$tap_faults" ] || tap_result 1 'the steps after the last check'
	echo "1..$tap_count"
	[ "$tap_failed" -eq 0 ]
}

# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
#
# What the guest's tests of capture and perf.data share. Sourcing it moves to an empty directory.
. selftests/lib/tap.sh

fib=$PWD/build/workloads/fib
crowd=$PWD/build/workloads/crowd
pester=$PWD/build/workloads/pester
cd "$(mktemp -d /dev/shm/record.XXXXXX)" || exit
export HOME=$PWD

# calls FUNCTION SOURCE...: the calls of FUNCTION, the errors and the gaps that rtit finds.
calls() {
	tap_must rtit profile --format json "${@:2}" 2>errors | summarise "$1"
}

# summarise FUNCTION: the same, of the profile on standard input.
summarise() {
	jq -r --arg name "$1" \
		'"\([.functions[] | select(.name == $name).calls] | add // 0) \(.errors) \(.gaps)"'
}

# perf_calls FUNCTION FILE: the calls of FUNCTION and the errors that perf finds.
perf_calls() {
	perf script -f -i "$2" --itrace=ce 2>/dev/null |
		awk -v entry="$1+0x0" '/=>/ && $(NF - 1) == entry { calls++ } /trace error/ { errors++ }
			END { print calls + 0, errors + 0 }'
}

# record FILE ARG...: with rtit, quietly.
record() {
	tap_must rtit record -o "$1" "${@:2}" >/dev/null 2>errors
}

# stay_on_cpu N: for this shell and its children. A thread that moves may have a gap in a snapshot.
stay_on_cpu() {
	taskset -pc "$1" "$BASHPID" >/dev/null
}

# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# What the stacks and formats suites share. They record in the guest, and decode here.
. selftests/lib/tap.sh

top=$PWD
# shellcheck disable=SC2034 # for the suites
bin=$top/build/answers
PATH=$top/build:$PATH
work=build/answers/$(basename "$0" .sh).out
rm -rf "$work"
mkdir -p "$work"
cd "$work" || exit

# Most of its runs are in pipelines, which would hide a crash.
rtit() {
	tap_must "$top/build/rtit" "$@"
}

# record [VM OPTION]...: in one guest, run "rtit record -o NAME.data ARGS" for each line
# "NAME ARGS" of standard input. With $start_cpu set, each target starts on that CPU. With
# $fixed_addresses, none are randomised.
record() {
	sed -E 's/^([^ ]+) /rtit record -o \1.data /' >record.sh
	tap_check "record $(cut -d" " -f4 record.sh | paste -sd" ")" \
		"$top/selftests/vm/run" --timeout 120 "$@" -- \
		${start_cpu:+taskset -c "$start_cpu"} ${fixed_addresses:+setarch -R} sh -e record.sh
}

# folded NAME [OPTION]...
folded() {
	rtit profile --format folded -i "$1.data" "${@:2}" 2>/dev/null
}

# query NAME FILTER [OPTION]...: jq's answer about the JSON profile. f(NAME) is a function.
query() {
	rtit profile --format json -i "$1.data" "${@:3}" 2>/dev/null |
		jq -cr "def f(\$name): .functions[] | select(.name == \$name); $2"
}

# timeline NAME FILTER [OPTION]...: jq's answer about the events of the JSON timeline.
timeline() {
	rtit timeline --format json -i "$1.data" "${@:3}" 2>/dev/null | jq -cr ".traceEvents | $2"
}

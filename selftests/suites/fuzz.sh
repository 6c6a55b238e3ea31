#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# fuzz.sh [NAME]...: run each target of selftests/fuzz under ASan and UBSan, for a few seconds or,
# with RTIT_LONG, for 10 minutes (or RTIT_FUZZ seconds). An input that fails is kept in
# build/fuzz/findings.
set -u
. selftests/lib/tap.sh

seconds=1
[ -z "${RTIT_LONG:-}" ] || seconds=${RTIT_FUZZ:-600}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

fuzz() {
	local source=selftests/fuzz/$1 corpus=$work/$1 options=()

	mkdir -p "$corpus" build/fuzz/findings
	[ ! -e "$source-seeds.sh" ] || "$source-seeds.sh" "$corpus" || return
	[ ! -e "$source.dict" ] || options+=("-dict=$source.dict")
	# A short run must do the same each time; a long one should explore.
	[ -n "${RTIT_LONG:-}" ] || options+=(-seed=1)
	DEBUGINFOD_URLS='' "build/fuzz/$1" "${options[@]}" -max_total_time="$seconds" -timeout=20 \
		-malloc_limit_mb=1024 -print_funcs=0 -artifact_prefix="build/fuzz/findings/$1-" \
		"$corpus" 2>"$work/$1.log" || {
		grep -v '^#[0-9]' "$work/$1.log" | head -n 40
		return 1
	}
}

[ $# -gt 0 ] || set -- selftests/fuzz/*.c
for target; do
	name=$(basename "$target" .c)
	tap_check "$name survives $seconds s of fuzzing" fuzz "$name"
	grep -hs 'DONE' "$work/$name.log" | sed 's/^#/runs: /' | tap_note
done
tap_done

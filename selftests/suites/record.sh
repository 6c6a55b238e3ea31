#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Capture, live and recorded, over each driver.
. selftests/lib/tap.sh

work=$(mktemp -d build/record.XXXXXX)
trap 'rm -rf "$work"' EXIT

# capture KERNEL DRIVER [PART]...
capture() {
	tap_nested "$1 $2" selftests/vm/run --kernel "$1" --driver "$2" -- \
		selftests/record/capture.sh "${@:3}"
}

files() {
	tap_nested "$1 record" selftests/vm/run --kernel "$1" -- selftests/record/files.sh "$work"
	tap_equal "$1 record: it decodes outside the guest, vDSO and all" "0 true" \
		"$(tap_must build/rtit profile --format json -i "$work/threads.data" |
			jq -r '"\(.errors) \(any(.functions[]; .object == "[vdso]"))"')"
}

files 6.12
if [ -n "${RTIT_LONG:-}" ]; then
	capture 6.12 rtit
	capture 6.12 intel_pt
	capture 6.1 rtit
	capture 6.1 intel_pt
	files 6.1
fi
tap_done

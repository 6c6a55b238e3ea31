#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# perf's own test of intel_pt. Under that name, the driver passes each case that the kernel's does,
# but for those that sample the AUX area, which a module cannot do.
# shellcheck source=selftests/driver/suite.sh
. selftests/driver/suite.sh

# perf gets five seconds to start, which is too few under emulation.
cp -r build/linux/tools/perf "$scratch/"
sed -i 's/|| tm_out=50$/|| tm_out=600/' "$scratch/perf/tests/shell/lib/waiting.sh"
# Its jitdump record has no symbol name, which perf itself has come to refuse.
sed -i -e 's/= sizeof(rec) + sz,$/= sizeof(rec) + 2 + sz,/' \
	-e 's/fwrite(dat, sz, 1, f) != 1)$/fwrite("f", 2, 1, f) != 1 || &/' \
	"$scratch/perf/tests/shell/test_intel_pt.sh"

# Its workloads wake four thousand times a second.
slow_clocks 5

# run_cases KERNEL CPU DRIVER: leave each case's name and last line in $scratch/DRIVER.
run_cases() {
	local status=0

	# Each perf would spend seconds on the kernel's symbols, which no case needs.
	"${launcher[@]}" --kernel "$1" --cpu "$2" --driver "$3" --timeout 1800 -- \
		sh -c 'sysctl -q kernel.kptr_restrict=2 && exec sh "$@"' sh \
		"$scratch/perf/tests/shell/test_intel_pt.sh" >"$scratch/$3.log" 2>&1 || status=$?
	grep -qx -- '--- Done ---' "$scratch/$3.log" || status=125
	[ "$status" -ne 125 ] || tail -n 40 "$scratch/$3.log" | tap_note
	tap_result $((status == 125)) "$1 $2 $3: perf's test runs to its end"
	awk '/^--- / { if (name ~ /^Test/) print name "\t" last; gsub(/^--- | *---$/, ""); name = $0 }
		{ last = $0 }' "$scratch/$3.log" >"$scratch/$3"
}

# A run takes minutes, so the kernel's driver is asked only about a case that ours fails.
compare() {
	local name last

	rm -f "$scratch/intel_pt"
	run_cases "$1" "$2" rtit-as-intel_pt
	while IFS=$'\t' read -r -u 3 name last; do
		if [ "$last" = OK ]; then
			tap_result 0 "$1 $2: $name"
		elif [[ $last =~ ^SKIP:\ (.*\ is\ not\ supported) ]]; then
			tap_skip "$1 $2: $name" "${BASH_REMATCH[1]}"
		elif [[ $name =~ sample\ mode|virtual\ LBR ]]; then
			tap_skip "$1 $2: $name" 'a module cannot sample the AUX area'
		else
			grep -A 20 -F -- "--- $name" "$scratch/rtit-as-intel_pt.log" | tap_note
			[ -e "$scratch/intel_pt" ] || run_cases "$1" "$2" intel_pt
			if grep -qxF "$name"$'\t'OK "$scratch/intel_pt"; then
				tap_result 1 "$1 $2: $name"
			else
				tap_skip "$1 $2: $name" 'the in-tree driver does not pass it either'
			fi
		fi
	done 3<"$scratch/rtit-as-intel_pt"
}

# Between them, these two processors have what each case needs.
compare 6.1 goldmont
compare 6.12 alderlake-n
tap_done

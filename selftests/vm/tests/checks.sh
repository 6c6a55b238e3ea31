# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The emulator against parts that are not ours: libipt, Linux's intel_pt driver and stock perf.
# Each check boots the guest named by $kernel and $cpu, and works in the current directory.

tree=$PWD
# shellcheck source=selftests/lib/tap.sh
. selftests/lib/tap.sh

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch" || exit
kernel=6.12 cpu=skylake

vm() {
	"$tree/selftests/vm/run" --kernel "$kernel" --cpu "$cpu" --driver intel_pt --timeout 200 "$@"
}

# record [RUN_OPTION]... STEP...: see guest.sh.
record() {
	local options=()

	while [[ $1 == --* ]]; do
		options+=("$1") && shift
	done
	rm -rf ./*.data ./*.truth
	tap_check "$kernel $cpu: perf records: $*" \
		vm "${options[@]}" -- "$tree/selftests/vm/tests/guest.sh" "$@"
}

# decode NAME ITRACE FIELDS
decode() {
	perf script -i "$1.data" --itrace="$2e" -F "$3" 2>/dev/null
}

# expect NAME EXPECTED ACTUAL
expect() {
	tap_equal "$kernel $cpu: $1" "$2" "$3"
}

# holds NAME EXPRESSION
holds() {
	tap_check "$kernel $cpu: $1" test $(($2)) -ne 0
}

expect_truth() {
	expect "perf decodes $1 to the instructions that ran, without error" "$(<"$1.truth") 0" \
		"$(decode "$1" i1i event | awk '/instructions/ { n++ } /error/ { e++ } END { print n, e + 0 }')"
}

# packets NAME REGEX: how many packets match.
packets() {
	perf script -i "$1.data" -D --itrace=q 2>/dev/null | grep -acE "^\.  [0-9a-f]{8}: .* ($2)"
}

check_libipt() {
	tap_nested "$kernel $cpu: libipt" vm -- "$tree/build/vm/tests/exact"
}

# The guest names each test by the reason that the emulator must give.
check_strictness() {
	local status=0

	vm -- "$tree/build/vm/tests/strict" >broken 2>reasons || status=$?
	tap_nested "$kernel $cpu: refused" cat broken
	expect 'a broken rule fails the run' 125 "$status"
	expect 'each broken rule is reported once, with its reason' \
		"$(sed -n 's/^ok [0-9]* //p' broken)" \
		"$(sed -n '/^emulator: /s/.*\(: \| is \(in a page\)\)/\2/p' reasons)"
}

# check_branches STEP...: perf finds the very branches that ran, in order.
check_branches() {
	local name

	record --branches=ran "$@"
	for name; do
		expect_truth "$name"
		decode "$name" b ip,addr | awk '{ print $1, $3 }' >>decoded
	done
	cut -d ' ' -f 2- ran | diff - decoded >difference
	holds "perf decodes the branches that ran: $*" "$(wc -l <ran) > 10000 && $(wc -l <difference) == 0"
	head -n 10 difference | tap_note
	rm decoded
}

check_fib() {
	record fib
	expect 'perf counts the calls of fib(30)' 2692537 \
		"$(decode fib c ip,addr,sym | grep -c '=>.* fib$\|trace error')"
}

# fib(n) is called 2 * fib(n + 1) - 1 times.
check_time_and_filter() {
	record shared filter
	expect 'time tells two processes on one CPU apart' '150049 242785' \
		"$(decode shared c pid,ip,addr,sym | awk '/=>.* fib$/ { n[$1]++ } END { for (p in n) print n[p] }' |
			sort -n | xargs)"
	expect_truth filter
	expect 'an address filter keeps one function' fib "$(decode filter i1i ip,sym | awk '{ print $2 }' | sort -u)"
}

# errors NAME TEXT
errors() {
	decode "$1" '' ip | grep -c "$2"
}

check_faults() {
	record faults
	expect_truth plain
	holds 'a small buffer takes PMIs' "$(<plain.pmis) >= 3"
	holds 'a lost PMI costs trace' "$(<lost.pmis) == 0 && $(errors lost 'Lost trace') > 0"
	holds 'a late PMI costs trace' "$(<late.pmis) > 0 && $(errors late 'Lost trace') > 0"
	holds 'spurious PMIs arrive' "$(<spurious.pmis) > 10 * $(<plain.pmis)"
	expect_truth spurious
	holds 'perf sees overflows, and no other error' \
		"$(errors ovf Overflow) > 10 && $(errors ovf Overflow) == $(errors ovf 'trace error')"
	tap_check "$kernel $cpu: Linux finds tracing left on by firmware" \
		vm --fault firmware=1 -- sh -c 'dmesg | grep "PT is enabled at boot time"'
}

check_counters() {
	local instructions cycles

	record counter watchdog
	instructions=$(awk -F, '/instructions/ { print $1 }' counter.stat)
	cycles=$(awk -F, '/,cycles/ { print $1 }' counter.stat)
	holds 'the counters count' "$instructions > 21891 * 10 && $cycles == 8 * $instructions"
	holds 'the cycles counter overflows' "$(perf script -i counter.data --no-itrace -F event | grep -c cycles) > 20"
	expect_truth counter
	tap_check "$kernel $cpu: the NMI watchdog runs" test -e watchdog.fired
}

check_power() {
	expect 'the MSRs outlast INIT, and not S3' '0000000000001000 0000000000000000' \
		"$(vm -- "$tree/selftests/vm/tests/guest.sh" power | xargs)"
}

# What only this profile has, as perf sees it in a trace of user and kernel mode.
check_profile() {
	check_branches kernel
	case $cpu in
	broadwell)
		expect 'there is no MTC or CYC' 0 "$(packets kernel 'MTC|CYC')"
		;;
	skylake | sapphirerapids)
		holds 'perf derives IPC from CYC' "$(decode kernel b ip,ipc | grep -c IPC) > 100"
		;;
	goldmont | alderlake)
		expect 'perf sees PTWRITE' '0x11223344 0x1122334455667788 0x99' \
			"$(decode kernel w event,synth | grep -o 'payload: [^ ]*' | cut -d ' ' -f 2 | xargs)"
		;;
	alderlake-n)
		decode kernel I event,synth >events
		holds 'perf sees page faults, INT3, IRET and the interrupt flag' \
			"$(grep -c 'INTR.*vector: 14 .*PFA' events) > 2 && $(grep -c 'cfe: \(14\|SWINTR\) .*vector: 3' events) == 1 &&
			$(grep -c IRET events) > 2 && $(grep -c 'IFLAG: 1->0 non branch' events) > 2"
		record notnt
		holds 'TNT can be disabled' "$(packets notnt TNT) == 0 && $(packets notnt TIP) > 100"
		;;
	esac
}

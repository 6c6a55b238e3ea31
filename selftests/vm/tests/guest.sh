#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# guest.sh STEP...: the guest's half of the checks against Linux's intel_pt driver and stock perf.
# Each step leaves files in the working directory, which the host's half judges.
set -eu

tests=$RTIT_VM_TREE/build/vm/tests
fib=$RTIT_VM_TREE/build/workloads/fib
declare -A kernel_terms=(
	[broadwell]=noretcomp [skylake]=cyc [goldmont]='ptw,fup_on_ptw,pwr_evt' [alderlake]=ptw
	[alderlake-n]=event [sapphirerapids]=cyc
)

# record NAME PERF_ARGUMENT...: leaves NAME.data, and in NAME.truth what ran meanwhile.
record() {
	local before

	before=$(vm-truth)
	perf record -q -N -B --no-bpf-event -o "/dev/shm/$1.data" "${@:2}" >/dev/null
	echo $(($(vm-truth) - before)) >"$1.truth"
	mv "/dev/shm/$1.data" .
}

pmis() {
	awk '$1 == "PMI:" { print $2 + $3 }' /proc/interrupts
}

# count_pmis NAME FAULT...: how many PMIs a trace of about 100 KB takes in a buffer of 64 KiB.
count_pmis() {
	local before

	vm-fault "${@:2}"
	before=$(pmis)
	record "$1" --realtime 1 --per-thread -m,64K -e intel_pt/mtc=0/u "$fib" 25
	echo $(($(pmis) - before)) >"$1.pmis"
	vm-fault skid=0 lost-pmi=0 spurious-pmi=0 ovf=0
}

step_fib() {
	record fib -e intel_pt//u "$fib" 30
}

step_user() {
	record user --per-thread -e intel_pt//u "$tests/mixed"
}

step_i386() {
	record i386 --per-thread -e intel_pt//u "$tests/i386"
}

step_kernel() {
	record kernel --kcore --per-thread -e "intel_pt/${kernel_terms[$RTIT_VM_CPU]}/" "$tests/mixed"
}

step_notnt() {
	record notnt --per-thread -e intel_pt/notnt/u "$tests/mixed"
}

step_filter() {
	record filter --per-thread -e intel_pt//u --filter "filter fib @ $fib" "$fib" 15
}

# Two processes take turns on one CPU, in one unbroken trace: only time tells them apart.
step_shared() {
	record shared -C 1 -e intel_pt//u taskset -c 1 sh -c "'$fib' 24 & '$fib' 25; wait"
}

# perf takes the CPU from its target at each PMI, so that only a fault can cost trace.
step_faults() {
	taskset -pc 0 $$ >/dev/null
	count_pmis plain seed=1
	count_pmis lost lost-pmi=1
	count_pmis late skid=1000000 seed=1
	count_pmis spurious spurious-pmi=20
	count_pmis ovf ovf=50
	taskset -pc 0,1 $$ >/dev/null
}

step_counter() {
	perf stat -x, -o counter.stat -e instructions:u,cycles:u "$fib" 20 >/dev/null
	record counter -e cycles:u -c 100000 -e intel_pt//u "$fib" 25
}

step_watchdog() {
	local before

	before=$(pmis)
	echo 1 >/proc/sys/kernel/watchdog_thresh
	echo 1 >/proc/sys/kernel/nmi_watchdog
	while [ "$(pmis)" -eq "$before" ]; do
		"$fib" 33 >/dev/null
	done
	echo 0 >/proc/sys/kernel/nmi_watchdog
	touch watchdog.fired
}

# Prints an MSR after its CPU was offline, and after S3. The host's files are gone after that.
step_power() {
	cp "$(command -v busybox)" /dev/shm/
	cd /dev/shm
	# shellcheck disable=SC2016 # for that shell to expand
	PATH=/dev/shm exec ./busybox sh -e -c '
		cr3_match="bs=8 count=1 status=none"
		show() { dd if=/dev/cpu/1/msr $cr3_match iflag=skip_bytes skip=$((0x572)) | od -An -tx8; }
		echo on >/sys/module/msr/parameters/allow_writes
		printf "\0\020\0\0\0\0\0\0" |
			dd of=/dev/cpu/1/msr $cr3_match oflag=seek_bytes seek=$((0x572)) conv=notrunc
		echo 0 >/sys/devices/system/cpu/cpu1/online
		echo 1 >/sys/devices/system/cpu/cpu1/online
		show
		echo +2 >/sys/class/rtc/rtc0/wakealarm
		echo mem >/sys/power/state
		show'
}

# perf spends seconds on the kernel's symbols unless they are hidden.
for step; do
	if [ "$step" = kernel ]; then
		echo 0 >/proc/sys/kernel/kptr_restrict
	else
		echo 2 >/proc/sys/kernel/kptr_restrict
	fi
	"step_$step"
done

#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# In the guest: each cause that only a trial can find, and that its remedy is enough.
. selftests/install/doctor.sh

# The tree may be in a folder that only its owner can enter.
cp build/rtit /dev/shm/rtit
holder=/dev/shm/$'a;\033[2Jb'
ln -s rtit "$holder"

# as_user LOCKED_KIB
as_user() (
	ulimit -l "$1"
	setpriv --reuid 65534 --regid 65534 --clear-groups /dev/shm/rtit doctor
)

set_limit() {
	echo "$2" >"/proc/sys/kernel/perf_event_$1"
}

expect 'root can trace' 0 \
	'as the PMU rtit.*wrote [1-9][0-9]* bytes.*32768K a CPU.*ok +lossless.*This machine can trace' \
	rtit doctor

set_limit paranoid 3
expect 'perf_event_paranoid' 1 "paranoid is 3.*to do: .*perf_event_paranoid=2'" as_user 16384
set_limit paranoid 2
expect 'and its remedy' 0 'ok +memory' as_user 131072
expect 'little locked memory' 0 "note +memory +only 256K a CPU.*ulimit -l" as_user 0
set_limit mlock_kb 0
expect 'no locked memory' 1 'more memory than you may lock.*ulimit -l' as_user 0

for pmu in intel_pt rtit; do
	expect "PT is held through $pmu" 1 \
		'process [0-9]+ \(a,\\x1b\[2Jb\) has perf events.*FAIL +tracing +Intel PT is busy' \
		"$holder" record -a -e "$pmu/branch=0/u" -o /dev/shm/perf.data -- rtit doctor
done

mount -t tmpfs none /sys/kernel/btf
expect 'no BTF' 0 'note +triggers +the kernel has no BTF' rtit doctor
rmmod rtit
expect "the kernel's driver alone" 0 \
	"the kernel's intel_pt.*linux-headers-[0-9].*wrote [1-9][0-9]* bytes" rtit doctor
tap_done

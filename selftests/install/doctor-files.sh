#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A made-up machine with everything wrong, mended one step at a time as the doctor says.
. selftests/install/doctor.sh

root=$(mktemp -d --tmpdir 'rtit doctor.XXXXXX')
trap 'rm -rf "$root"' EXIT
release=$(build/rtit --version)
modules=lib/modules/6.1.0-9-amd64
efivars=sys/firmware/efi/efivars
devices=sys/bus/event_source/devices

# write FILE TEXT, which may have printf's escapes
write() {
	mkdir -p "$(dirname "$root/$1")"
	printf %b "$2" >"$root/$1"
}

# processor VENDOR FLAGS [NAME]
processor() {
	write proc/cpuinfo "processor\t: 0\nvendor_id\t: $1\nmodel\t\t: 94\nmodel name\t: ${3:-Chip}
flags\t\t: fpu $2\nvmx flags\t: intel_pt\n\n"
}

judge() {
	expect "$@" build/rtit doctor --root "$root"
}

judge 'no cpuinfo' 1 'cannot read .*/proc/cpuinfo.*copy it there'
processor AuthenticAMD hypervisor
judge "another maker's processor, even in a guest" 1 "Chip has no Intel PT, as it is not Intel's"
processor GenuineIntel 'arch_perfmon hypervisor'
judge 'a hypervisor that hides PT' 1 'hypervisor that hides.*to do: +trace on the host'
processor GenuineIntel 'arch_perfmon intel_pti'
judge 'an old processor' 1 'Chip has no Intel PT.*Broadwell'
processor GenuineIntel 'intel_pt hypervisor'
judge 'a guest with PT and no PMU' 1 'no PMU.*performance counters'
processor GenuineIntel 'arch_perfmon intel_pt' 'A\033[2JB'
judge "the processor's name stays text" 1 'A\\x1b\[2JB has Intel PT'
judge 'no sysfs' 1 'mount sysfs'

write $devices/software/type '1\n'
write proc/sys/kernel/osrelease '6.1.0-9-amd64\r\n'
write $modules/modules.dep 'kernel/fs/xrtit.ko:\n'
judge 'no headers' 1 'FAIL +module.*to do: +install linux-headers-6.1.0-9-amd64 '
write $modules/build/Makefile 'include x\n'
judge 'no source' 1 'not installed.*rtit-dkms'
write "usr/local/src/${release/ /-}/dkms.conf" ''
judge 'after make install' 1 "dkms install /usr/local/src/${release/ /-}'"
write "usr/src/${release/ /-}/dkms.conf" ''
judge 'not built for this kernel' 1 "not built for Linux 6.1.0-9-amd64.*dkms install ${release/ //}'"
write $modules/modules.dep 'kernel/fs/xrtit.ko:\nupdates/dkms/rtit.ko.xz:\n'
modprobe=$'is not loaded\n +to do: +run .sudo modprobe rtit'
judge 'not loaded' 1 "$modprobe"

write sys/module/module/parameters/sig_enforce 'Y\n'
judge 'signatures enforced' 1 'sig_enforce admits only signed modules.*sign-file'
write sys/module/module/parameters/sig_enforce 'N\n'
write sys/kernel/security/lockdown 'none [integrity] confidentiality\n'
judge 'lockdown' 1 'lockdown admits only signed modules'
write $efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c '\06\0\0\0\01'
judge 'Secure Boot, and no key' 1 'Secure Boot admits only signed modules'
write var/lib/dkms/mok.pub '\060\0ours'
write $efivars/MokListRT-605dab50-e046-4300-abb6-3dd810dd8b23 '\06\0\0\0\060\0theirs'
judge "Secure Boot, and DKMS's key not enrolled" 1 'Secure Boot.*mokutil --import /var/lib/dkms/mok.pub'
write sys/kernel/security/lockdown '[none] integrity confidentiality\n'
judge 'Secure Boot under a kernel that ignores it' 1 "$modprobe"
write sys/kernel/security/lockdown 'none [integrity] confidentiality\n'
cat "$root/var/lib/dkms/mok.pub" >>"$root/$efivars/MokListRT-605dab50-e046-4300-abb6-3dd810dd8b23"
judge 'Secure Boot, and the key enrolled' 1 "$modprobe"
write proc/sys/kernel/modules_disabled '1\n'
judge 'modules disabled' 1 'modules_disabled.*reboot'

write $devices/intel_pt/type 'eight\n'
judge 'a malformed PMU' 1 'FAIL +driver +cannot use .*intel_pt/type'
write $devices/intel_pt/type '8\n'
judge "the kernel's driver is enough" 0 "ok +driver +the kernel's intel_pt.*note +module"
judge 'no BTF' 0 'note +triggers.*CONFIG_DEBUG_INFO_BTF'
write sys/kernel/btf/vmlinux ''
judge 'BTF' 0 'ok +triggers.*Nothing in these files'
write sys/module/kvm_intel/refcnt '0\n'
write sys/module/kvm/parameters/enable_virt_at_load 'Y\n'
judge 'Broadwell, with VMX on' 1 'FAIL +KVM.*kvm.enable_virt_at_load=0'
write $devices/intel_pt/caps/mtc '1\n'
judge 'a later processor, with VMX on' 0 'Nothing in these files'
write $devices/rtit/type '9\n'
write $devices/rtit/caps/mtc '1\n'
write $devices/rtit/pmu_info '\010\0\0\0\020\0\0\0\06\0136\03\030\0\0\0\0\0\0\0\0\0\0\0\0'
judge 'the module on Linux 6.1' 0 'note +perf +on Linux 6.1, an intel_pt event in a group'
rm -r "${root:?}/$devices/rtit"

processor AuthenticAMD ''
rm -r "${root:?}/$devices/intel_pt"
tap_fails 'the cause is an error too' 1 "cannot trace: Chip has no Intel PT" \
	build/rtit doctor --root "$root" -o "$root/report"
tap_check 'a report of failure is kept' grep -q '^FAIL  processor' "$root/report"
tap_done

#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The driver under KASAN, lockdep, kmemleak and failed allocations. The kernel is built once.
# shellcheck source=selftests/driver/suite.sh
. selftests/driver/suite.sh

# Under these checkers ACPI's interpreter takes minutes. Without it, PCI must be told to scan.
no_acpi='initcall_blacklist=acpi_init pci=lastbus=1'
# kmemleak scans each page of memory, so there is little.
# The sweep of configs is left out: it is slow here, and the same few lines over and over.
tests='only,config,pmu_info_follows_cpuid,sysfs_includes_intel_pt,accepted_configs_run'
tests+=' only,trace only,buffer only,lossless only,freeze only,share only,system'

build build/kernels/debug/rtit.ko
tap_equal 'like mainline, it does not export task_work_add()' 0 \
	"$(grep -cw task_work_add build/kernels/debug/headers/Module.symvers)"
slow_clocks 5
RTIT_TEST_MEGABYTES=1 boot debug skylake rtit "$tests faults reload,3 leaks" \
	--memory 512 --append "$no_acpi"
for cpu in alderlake alderlake-n sapphirerapids; do
	RTIT_TEST_MEGABYTES=1 boot debug "$cpu" rtit "$tests" --memory 512 --append "$no_acpi"
done
tap_done

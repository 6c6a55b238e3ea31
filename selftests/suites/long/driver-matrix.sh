#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# What the short suites leave out of the matrix of kernels, CPU profiles and faults.
# shellcheck source=selftests/driver/suite.sh
. selftests/driver/suite.sh

parity=only,config,sysfs_includes_intel_pt,configs_judged_as_by_intel_pt
each_cpu='only,lossless,crowd_loses_nothing only,buffer,resumes_on_every_cpu'
each_cpu+=' only,system,task_outlives_its_cpu'
soak='perf_cycles silicon reload,200'

RTIT_TEST_MEGABYTES=101 boot 6.1 skylake rtit "all faults abi $soak"
RTIT_TEST_MEGABYTES=101 boot 6.12 goldmont rtit "run_tests abi $soak"
boot 6.12 alderlake rtit report
boot 6.12 alderlake rtit "$each_cpu" --smp 4
boot 6.12 broadwell rtit "$parity only,buffer faults vmx"
boot 6.1 broadwell rtit 'faults vmx'
boot 6.1 goldmont rtit 'only,config only,trace'
boot 6.12 alderlake rtit-as-intel_pt 'faults only,system'
boot 6.1 nopt none nopt
boot 6.12 skylake none noapic --smp 1 --append nolapic
for kernel in 6.1 6.12; do
	boot "$kernel" skylake rtit firmware --fault firmware=1
	boot "$kernel" skylake rtit suspend --timeout 120
	shut_down "$kernel" reboot '0 0'
	shut_down "$kernel" kexec '0 0'
	shut_down "$kernel" panic '0 1'
	# No notifier runs here, which shows that the others were tracing until theirs did.
	shut_down "$kernel" emergency '1 1'
done
tap_done

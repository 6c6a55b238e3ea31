#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The driver, and rtit on it, on each recent processor and each kernel.
# shellcheck source=selftests/driver/suite.sh
. selftests/driver/suite.sh

build build/kernels/newest/rtit.ko
for kernel in ${RTIT_KERNELS:-6.1 6.12 newest}; do
	for cpu in alderlake alderlake-n sapphirerapids; do
		boot "$kernel" "$cpu" rtit 'all product'
	done
done
tap_done

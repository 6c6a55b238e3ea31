#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Real programs with default options, over each driver.
. selftests/lib/tap.sh

for driver in rtit intel_pt; do
	tap_nested "$driver" selftests/vm/run --driver "$driver" --smp 4 --timeout 3400 -- \
		selftests/backlog/programs.sh 'stat profile timeline' sqlite3 python3 xz cc1 redis make
done
tap_done

#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# rtit top, in tmux.
. selftests/lib/tap.sh

tap_fails "wrong usage: top -d 1ms" 2 'from 100ms to 1h' build/rtit top -d 1ms -a
tap_fails "wrong usage: top -i -" 2 'give -i a file' build/rtit top -i -
for kernel in ${RTIT_LONG:+6.12 6.1}; do
	tap_nested "$kernel" selftests/vm/run --kernel "$kernel" -- selftests/catch/top.sh
done
tap_done

#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The kselftests pass time after time, while the guest has to share its host CPU with a busy loop.
# shellcheck source=selftests/driver/suite.sh
. selftests/driver/suite.sh

cpu=$(taskset -cp $$ | sed 's/.*[ ,-]//')
taskset -c "$cpu" timeout 7200 sh -c 'while :; do :; done' &
load=$!
trap 'kill $load; rm -rf "$scratch"' EXIT
launcher=(taskset -c "$cpu" "${launcher[@]}")
for ((round = 0; round < ${RTIT_ROUNDS:-20}; round++)); do
	boot 6.12 alderlake rtit all
done
tap_done

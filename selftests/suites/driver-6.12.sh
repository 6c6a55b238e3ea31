#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The driver on 6.12: all of its kselftests beside the in-tree driver, and then in its place.
# shellcheck source=selftests/driver/suite.sh
. selftests/driver/suite.sh

# Each object of the module, in the order of Kbuild, needs only those before it.
upward_calls() {
	local object

	sed -n 's/^rtit-y .= //p' kernel/Kbuild | xargs -n 1 | while read -r object; do
		tap_must nm "build/kernels/6.12/obj/$object"
	done | awk '$1 == "U" && $2 ~ /^rtit_/ && !($2 in defined) { print $2 } NF == 3 { defined[$3] }
		END { print (NR > 100 ? "no others" : "no symbols") }'
}

tap_equal "the driver's files call in one direction" 'no others' "$(upward_calls)"
if [ -n "${RTIT_LONG:-}" ]; then
	boot 6.12 skylake rtit 'all faults names reload,5'
	boot 6.12 nopt none nopt
else
	boot 6.12 alderlake rtit 'all names'
fi
as_intel_pt 6.12 skylake 'only,buffer,wraps,resumes_on_every_cpu'
tap_done

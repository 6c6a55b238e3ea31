#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# An archive of a run of Node decodes, with its JIT code, after the guest and its /tmp are gone.
. selftests/answers/lib.sh

cat >record.sh <<'END'
here=$PWD
cd /tmp
rtit record -o node.data -- node --perf-prof -e '
	function collatz(n) { let steps = 0; for (; n > 1; steps++) n = n % 2 ? 3 * n + 1 : n / 2; return steps }
	let sum = 0; for (let i = 1; i < 3000; i++) sum += collatz(i); console.log(sum)'
rtit archive --strict -i node.data -o "$here/node.data"
rtit record -N -o "$here/plain.data" -- node -e 'for (let i = 0; i < 1e5; i++);'
END
tap_check "record and archive" "$top/selftests/vm/run" --timeout 1500 -- sh -e record.sh
tap_equal "no errors, and the JIT's function has its name" '[0,0,true]' "$(HOME=/nowhere query node \
	'[.errors, .gaps, any(.functions[]; (.name | contains("collatz")) and .self_instructions > 100000)]')"
tap_equal "without the option, rtit names it" true \
	"$(query plain 'any(.problems[]; .message | contains("run node with --perf-prof"))')"
tap_done

#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Stacks and calls across thunks and longjmps. long/transfers.sh has other languages and the kernel.
. selftests/answers/lib.sh
. "$top/selftests/cases/lib.sh"

# unnamed FUNCTION...: those frames of a stack, as the stripped copy has them.
unnamed() {
	for function; do
		printf ';stripped\\+0x%x' "0x$(nm "$cases/retpoline-gcc" | sed -n "s/ . $function\$//p")"
	done
}

thunks=(gcc return inline clang lvi)
cp "$cases/retpoline-gcc" stripped
strip stripped
record --timeout 120 < <(
	for name in "${thunks[@]/#/retpoline-}" jumps-gcc jumps-clang; do
		echo "$name -- $cases/$name"
	done
	echo "stripped -- ./stripped"
	echo "outer -- $cases/jumps-gcc outer"
)

for name in "${thunks[@]/#/retpoline-}"; do
	tap_equal "$name: calls through a thunk count, once" "[1000,1000,1000,1000,1000,true]" \
		"$(query "$name" '[f("target", "caller", "tail_target", "jumper", "after_jump").calls, .exact]')"
	tap_equal "$name: the thunk is in no other function's stack" "main;caller;target
main;jumper;after_jump
main;tail_caller;tail_target" "$(stacks_of "$name" '(target|after_jump)')"
done
tap_equal "a thunk has one call for each that it forwards" 3000 \
	"$(query retpoline-gcc '[.functions[] | select(.name | test("thunk")).calls] | add')"
tap_equal "without symbols, its return does not end the stack" 1 \
	"$(folded stripped | grep -cE "__libc_start_main.*$(unnamed main caller target) ")"

check_jumps jumps-gcc
check_jumps jumps-clang
tap_equal "a jump to the outer frame of a recursion is not known, and the result says so" \
	'[false,["ambiguous_stack"]]' "$(query outer '[.exact, [.problems[].kind]]' --children)"
tap_equal "the flat profile of it is exact" true "$(query outer .exact)"

tap_equal "a program's stacks begin at its entry point" "_start" \
	"$(folded jumps-gcc | grep ';main[; ]' | cut -d';' -f2 | sort -u)"
tap_done

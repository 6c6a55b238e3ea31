# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# For the suites that trace the programs of this folder. Source selftests/answers/lib.sh first.
# shellcheck disable=SC2034,SC2154 # shared with that file and the suites
cases=$top/build/cases

# stacks_of NAME REGEX: the stacks from main to a function that matches.
stacks_of() {
	folded "$1" | sed -nE "s/^.*;(main;.*$2) [0-9]+\$/\1/p" | LC_ALL=C sort -u
}

# share NAME FUNCTION: the function's total, in tenths of a percent.
share() {
	query "$1" "1000 * f(\"$2\").total_instructions / .instructions | floor" --children
}

check_jumps() {
	tap_equal "$1: each longjmp ends the frames above its setjmp" "main;by_builtin;after
main;by_longjmp;after
main;by_siglongjmp;after" "$(stacks_of "$1" after)"
	tap_equal "$1: every call is under main, and nothing is guessed" "[300,true]" \
		"$(query "$1" '[([.tree[] | select(.name == "after").calls] | add), .exact]' -g)"
}

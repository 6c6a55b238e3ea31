#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# diff-seeds.sh DIR: a pair of profiles that has a little of everything.
set -e

# profile OBJECT SUFFIX LINE
profile() {
	cat <<END
{"instructions": 10, "contents": ["functions", "lines", "stacks", "tree", "commands", "by_time"],
"functions": [
{"name": "f$2", "object": "$1", "address": "0x10", "calls": 1, "self_instructions": 5, "file": "a.c"},
{"name": "g", "object": "$1", "address": "0x20", "signature": "g(int)", "self_instructions": 2},
{"name": "g", "object": "$1", "address": "0x30", "signature": "g(char)", "self_instructions": 1},
{"name": "[unknown]", "object": "$1", "self_instructions": 2, "parts": [
{"name": "p+0x40", "object": "$1", "address": "0x4$3", "self_instructions": 1},
{"name": "p+0x50", "object": "$1", "address": "0x50", "self_instructions": 1}]}],
"lines": [
{"file": "a.c", "line": $3, "function_index": 0, "self_instructions": 3},
{"file": "a.c", "line": 1$3, "function_index": 0, "self_instructions": 2}],
"tree": [
{"name": "t", "parent": null},
{"parent": 0, "function_index": 0, "self_instructions": 5, "self_time_ns": $3},
{"parent": 1, "function_index": 3, "part_index": 1, "self_instructions": 1}],
"commands": [{"name": "t", "processes": 1, "instructions": 10}]}
END
}

{
	profile /a/p .isra.0 1
	printf '\0'
	profile /b/q .cold 2
} >"$1/pair"

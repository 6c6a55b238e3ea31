#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# profile_json-seeds.sh DIR: a profile with every list, and one as version 0.1.0 wrote it.
set -eu

cat >"$1/current" <<'END'
{"exact":false,"instructions":9,"problems":[{"kind":"gap","object":null,"message":"m","count":1}],
"contents":["functions","lines","stacks","durations","threads","line_totals","tree"],
"functions":[
{"name":"f","object":"o","calls":1,"address":"0x1","symbol":"_Z1fi","signature":"f(int)",
 "file":"f.cc","line":3,"durations":{"count":1,"max_ns":5,"slowest_tid":7}},
{"name":"f","object":"o","address":"0x2","symbol":"_Z1fc","signature":"f(char)"},
{"name":"[unknown]","object":"o","self_instructions":3,"parts":[
 {"name":"o+0x3","object":"o","address":"0x3","self_instructions":2},
 {"name":"[unknown]","object":"o","address":"0x0","self_instructions":1}]}],
"lines":[{"file":"f.cc","line":3,"function_index":0},
{"function_index":2,"parts":[{"function_index":2,"part_index":0},{"function_index":2,"part_index":1}]}],
"tree":[{"name":"t","parent":null,"pid":7,"tid":7},{"parent":0,"function_index":0,"calls":1},
{"parent":1,"function_index":2,"part_index":0},{"parent":0,"function_index":1}]}
END
cat >"$1/released" <<'END'
{"instructions":9,"stacks_truncated":false,"functions":[{"name":"f","object":"o","calls":1},
{"name":"f","object":"o"},{"name":"[unknown]","object":"o"},{"name":"[untraced]","object":""}],
"lines":[{"file":"f.c","line":3,"function":"f","object":"o"}],
"tree":[{"name":"t","parent":null},{"name":"f","object":"o","parent":0}]}
END

# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
#
# Real programs with long traces that do not repeat. Source this from the top of the tree.
top=$PWD

# choose_workload NAME: set "command", and make its input in the current directory.
choose_workload() {
	case $1 in
	xz)
		head -c 900000 /usr/bin/sqlite3 /usr/bin/bash >input
		command=(xz -c input)
		;;
	sqlite3)
		command=(sqlite3 :memory: "create table t as with recursive n(i) as
			(select 1 union all select i + 1 from n limit 29000) select i, hex(i * 7919 % 24007) h from n;
			create index x on t(h); select count(*), max(a.i) from t a join t b using (h) group by h like '3%1'")
		;;
	python3)
		command=(/usr/bin/python3 -c "import argparse, ast, difflib, json
for module in argparse, difflib:
    tree = ast.parse(open(module.__file__).read())
    text = json.dumps([ast.dump(node) for node in tree.body], indent=1)
    lines = ast.unparse(tree).splitlines()
    print(len(text), len(list(difflib.unified_diff(lines, sorted(lines)))))")
		;;
	cc1)
		gcc -E -D_GNU_SOURCE -iquote "$top/user/lib" "$top/user/lib/packet/packet.c" >input.i
		command=("$(gcc -print-prog-name=cc1)" -quiet -O3 input.i -o input.s)
		;;
	small)
		command=(/usr/bin/python3 -c "import argparse, json")
		;;
	tiny)
		head -c 30000 /usr/bin/sqlite3 >input
		command=(xz -c input)
		;;
	esac
}

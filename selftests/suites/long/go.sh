#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A stripped Go program has the functions and lines of its unstripped copy, with Debian's Go and
# with the newest of conda-forge. No two runs are the same, so one trace is decoded with each copy.
. selftests/answers/lib.sh
. "$top/selftests/lib/conda.sh"
. "$top/selftests/answers/stripped.sh"
export GOCACHE=$top/build/go-cache CC=gcc CGO_ENABLED=1
source=$top/selftests/cases/goroutines.go

# build NAME GO [OPTION]...
build() {
	tap_check "build $1" "$2" build "${@:3}" -o "full/$1" "$source"
	tap_must strip -o "bare/$1" "full/$1"
	programs+=("$1")
}

# build_all NAME GO: the table is in another place for each way to link.
build_all() {
	build "$1" "$2"
	build "$1-pie" "$2" -buildmode=pie
	build "$1-external" "$2" -ldflags=-linkmode=external
	build "$1-external-pie" "$2" -buildmode=pie -ldflags=-linkmode=external
	GOARCH=386 CGO_ENABLED=0 build "$1-32" "$2"
}

mkdir full bare
build_all debian go
newest=$top/build/go/bin/go
if conda_install "$top/build/go" go-nocgo; then
	"$newest" version | tap_note
	build_all newest "$newest"
fi
cp -rp full run
record --timeout 600 < <(for name in "${programs[@]}"; do echo "$name -N -- run/$name"; done)
rm -r run

# The code between these two symbols is Go's own, and the rest is that of the C library's start files.
go_only() {
	local first last address rest

	read -r first last < <(nm -n "full/$1" | awk '$3 ~ /^runtime\.e?text$/ { printf "0x%s ", $1 }')
	while read -r address rest; do
		((address < first || address >= last)) || echo "$address $rest"
	done
}

# A symbol has ".abi0" where the table has not, and the two spell type arguments differently.
name_field='(.name | sub("\\.abi0$"; "") | sub("\\[.*]"; "[]") | gsub("·"; "."))'
for name in "${programs[@]}"; do
	for copy in full bare; do
		rtit profile --json --children --sort line --symfs $copy -i "$name.data" >$copy.json 2>/dev/null
		counts $copy.json "$name" "$name_field, .calls, .self_instructions, .total_instructions" |
			go_only "$name" >$copy.counts
		jq -r '.lines[] | select(.function | startswith("main.")) |
			"\(.function) \(.file):\(.line) \(.self_instructions)"' $copy.json | sort >$copy.lines
	done
	tap_equal "$name: the same totals" "$(totals full.json)" "$(totals bare.json)"
	same_lines "$name: the same names and counts for each function" 200 {full,bare}.counts
	same_lines "$name: the same counts for each line of main" 20 {full,bare}.lines
	read -r address _ < <(nm "full/$name" | sed -n 's/^0*\(.* main.work\)$/\1/p')
	tap_equal "$name: a function has its calls, file, line and address" \
		"50 $source:$(sed -n '/^func work/=' "$source") 0x$address" \
		"$(jq -r '.functions[] | select(.name == "main.work") | "\(.calls) \(.file):\(.line) \(.address)"' bare.json)"
done
tap_done

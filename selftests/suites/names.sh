#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A stripped program has the functions of its unstripped copy. long/go.sh does the same for Go.
# shellcheck disable=SC2016 # jq has variables of its own
. selftests/answers/lib.sh
. "$top/selftests/answers/stripped.sh"
export PERF_BUILDID_DIR=$PWD/cache DEBUGINFOD_URLS=

# The runs are the same, since the two folders' names are equally long and no address is random.
programs=(jumps-gcc throws)
mkdir full bare
cp "$top/build/cases/jumps-gcc" "$bin/throws" full
for name in "${programs[@]}"; do
	strip -o "bare/$name" "full/$name"
done
cat >overloads.cc <<'END'
int put(int n) { return n; }
int put(char c) { return c; }
int only(long n) { return n; }
int main() { return put(0) + put(0) + put('\0') + only(0); }
END
tap_must g++ -g -o overloads overloads.cc
record --append norandmaps < <(
	for name in "${programs[@]}"; do
		echo "full-$name -N -- full/$name >/dev/null"
		echo "bare-$name -N -- bare/$name >/dev/null"
	done
	echo "overloads -N -- ./overloads"
)

# with_entry FILE: the lines of standard input whose address has an unwind entry in FILE's .text.
with_entry() {
	LC_ALL=C join - <(readelf -wfN "$1" | sed -nE 's/.* FDE .* pc=0*([0-9a-f]+)\.\..*/0x\1/p' |
		grep -vxFf <(readelf -SW "$1" | sed -nE 's/.* \.plt[^ ]* +PROGBITS +0*([^ ]+) .*/0x\1/p') |
		LC_ALL=C sort)
}

# stacks COPY NAME: the stacks that end in the program, with the address of each of its functions.
stacks() {
	jq -r --arg file "/$2" '. as $all | def own: .object | endswith($file);
		def chain: if .parent == null then [] else ($all.tree[.parent] | chain) + [
			$all.functions[.function_index] as $row | if own
			then ($row.parts[.part_index // 0] // $row).address else .name end] end;
		.tree[] | select(.parent and own) | chain as $chain |
		"\($chain[-1]) \($chain | join(";")) \(.calls) \(.total_instructions)"' "$1.json" |
		LC_ALL=C sort | with_entry "full/$2"
}

for name in "${programs[@]}"; do
	for copy in full bare; do
		rtit profile --json -g -i "$copy-$name.data" >$copy.json 2>$copy.errors
		counts $copy.json "$name" '.calls, .self_instructions, .total_instructions' |
			with_entry "full/$name" >$copy.counts
		stacks $copy "$name" >$copy.stacks
	done
	tap_equal "$name: the same totals" "$(totals full.json | grep true)" "$(totals bare.json)"
	same_lines "$name: the same counts for each function with an unwind entry" 8 {full,bare}.counts
	same_lines "$name: the same stacks" 8 {full,bare}.stacks
	tap_equal "$name: JSON has one row, the sum of its parts" '[[true,true]]' \
		"$(jq -c '[.functions[] | select(.name == "[unknown]" and (.object | contains("/bare/"))) |
			[.calls == (.parts | map(.calls) | add),
			 .self_instructions == (.parts | map(.self_instructions) | add)]]' bare.json)"
	tap_equal "$name: the same for any number of threads" \
		"$(folded "bare-$name" -j1 | cksum)" "$(folded "bare-$name" -j3 | cksum)"
done

address=$(nm -C full/throws | sed -nE 's/^0*([^ ]+) . int app::fib<int>\(int\)$/\1/p')
rtit profile -i bare-throws.data >table 2>errors
tap_check "the table has a row for an unnamed function" grep -E " 21,891 +throws\+0x$address +throws$" table
tap_check "rtit says how to get the names" \
	grep -E 'hint: .*/bare/throws that has no names; use a build that is not stripped' errors
tap_check "or those of a packaged library" \
	grep -E 'hint: .*/libgcc_s.so.1 that has no names; install its debug package.*DEBUGINFOD_URLS' errors
tap_equal "--function takes the name" 21891 \
	"$(timeline bare-throws "map(select(.name == \"throws+0x$address\")) | length" --function "throws+0x$address")"

tap_equal "overloads have their parameters, and other functions do not" "1 only,1 put(char),2 put(int)" \
	"$(rtit profile -i overloads.data 2>/dev/null | awk '$5 == "overloads" && $4 ~ /^(put|only)/ { print $3, $4 }' |
		LC_ALL=C sort | paste -sd,)"
tap_equal "JSON has the symbol, address, file and line of each" \
	"$(nm -l overloads | sed -nE 's/^0*([^ ]+) T (_Z3put.)\t/\2 0x\1 /p')" \
	"$(query overloads '[f("put")] | sort_by(.symbol)[] | "\(.symbol) \(.address) \(.file):\(.line)"')"
tap_done

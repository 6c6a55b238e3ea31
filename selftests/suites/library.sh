#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# librtit as a program sees it, against perf, binutils and libipt; and its examples.
# shellcheck disable=SC2016 # the programs are for awk
top=$PWD
work=$(realpath "$(mktemp -d build/library.XXXXXX)")
traces=$(realpath -m "${RTIT_TRACES:-../shared/traces}")
# shellcheck source=selftests/lib/tap.sh
. selftests/lib/tap.sh
trap 'rm -rf "$work"' EXIT
cd "$work" || exit
export HOME=$work
PATH=$top/build/library:$top/build/examples:$PATH

# same NAME THEIRS OURS: the two files are equal, and not empty.
same() {
	tap_must test -s "$2"
	tap_check "$1" diff "$2" "$3"
}

# ---- Messages ----

# flags FILE: each of its strings that has a word like -x or --xyz. Tables can look like a lone -x.
# The advice on how to run a JIT names that program's flags, and not ours.
flags() {
	tap_must objcopy -O binary -j .rodata "$1" rodata
	strings -n 2 rodata | sed 's/jitdump file: run .*//' |
		grep -E "(^|[ ('])(--[a-z]{2,}|-[a-zA-Z]+([ ,;')]|$))" | grep -E '[a-z]{3}'
}

tap_equal 'no text in the library names a flag' none "$(flags "$top/build/librtit.so" || echo none)"
tap_check "rtit's own messages do" grep 'restore it, or use --symfs' <(flags "$top/build/rtit")
tap_equal 'the released functions keep their version' \
	'add_code branches close open_file open_process open_raw packets profile stop' \
	"$(nm -D "$top/build/librtit.so" | sed -n 's/.* rtit_source__\(.*\)@@LIBRTIT_0$/\1/p' | xargs)"

# ---- Recordings ----

tap_nested guest env -C "$top" selftests/vm/run -- selftests/library/guest.sh "$work"

perf_script() {
	tap_must perf script -f -i "$@" 2>/dev/null
}

# perf's names for flags, as its letters.
letters='s/tr strt jmp/bB/; s/tr strt/bB/; s/tr end +(\w+)/\1E/; s/tr end/bE/; s/\bjmp/b/; s/\bjcc/bo/
	s/\bsyscall/bcs/; s/\bcall/bc/; s/\breturn/br/; s/\bhw int/bcyi/; s/\basync/by/'

# Each frame that is popped is the last one that its thread pushed, and none is left.
pairs='$3 == "push" { wrong += $2 != ++depth[$1]; name[$1, $2] = $5; open++ }
	$3 == "pop" { wrong += $2 != depth[$1]-- || name[$1, $2] != $5; open-- }
	END { exit wrong || open || !NR }'

# Each decoder merges the threads by its own estimate of time, so only their own order is compared.
for data in *.data; do
	perf_script "$data" --itrace=b -F tid,flags,ip,addr | sed -E "$letters" |
		awk '{ print $1, $2, $3, $5 }' | sort -s -k 1,1 >theirs
	same "$data: the branches are perf's" theirs <(tap_must show branches "$data" | sort -s -k 1,1)
	tap_must show frames "$data" >"$data.frames"
	tap_check "$data: calls and returns pair up" awk "$pairs" "$data.frames"
done
[ -z "${RTIT_LONG:-}" ] ||
	tap_check 'an exception unwinds frames' grep ' pop 4 __cxa_throw$' throw.data.frames

tap_must show names fib.data >located
perf_script fib.data --itrace=b -F ip,dso | awk '$1 { gsub(/[()]/, "", $2); print $1, $2 }' >theirs
same "each branch's object is perf's" theirs <(cut -d ' ' -f 1,3 located)
grep -F " $work/fib " located | cut -d ' ' -f 2,4,5 | sort -u >own
nm fib | while read -r start _ name; do
	grep "^$name+" own | while IFS='+ ' read -r _ offset _; do
		printf '%s+%s %x\n' "$name" "$offset" $((0x$start + offset))
	done
done | sort >theirs
same "its function and address are nm's" theirs <(grep -v '@plt\|^.unknown' own | cut -d ' ' -f 1,2)
grep -E '^(fib|main)\+' own >compiled
cut -d ' ' -f 2 compiled | addr2line -e fib | cut -d ' ' -f 1 >theirs
same "its line is addr2line's" theirs <(cut -d ' ' -f 3 compiled)

tap_must show calls fib.data | grep -E '^\S+ \S+ \S+ fib ' >ours
perf_script fib.data --itrace=c -F tid,ip,addr,sym,symoff | awk '$NF == "fib+0x0" { print $1, $2, $(NF - 1) }' >theirs
same "the calls of fib are perf's" theirs <(cut -d ' ' -f 1-3 ours)
perf_script fib.data --itrace=i1ig64 -F ip,sym,symoff |
	awk -v RS= '$2 == "fib+0x0" { for (i = 2; $i ~ /^fib/; i += 2) printf "fib "; print $i }' |
	sed 's/+.*//' >theirs
same 'and so are their stacks' theirs <(cut -d ' ' -f 4- ours | sed 's/ main .*/ main/')

line_of() {
	grep -n -F "$1" "$top/selftests/workloads/fib.c" | cut -d : -f 1
}

tap_must callers fib fib.data >stacks
tap_equal 'the example callers prints each call' 177 "$(grep -c '^thread' stacks)"
tap_equal 'with its lines' "fib:$(line_of 'fib(n - 1)') fib:$(line_of 'fib(strtol') main" \
	"$(awk '/^thread/ { n++; next } n == 2' stacks | head -n 3 |
		sed -E 's/, called at .*fib\.c//; s/,.*//' | xargs)"
tap_fails 'and says why it cannot' 1 'cannot read none' callers fib none

# fib() has a conditional branch, a jump and two calls.
tap_must "$top/build/bench/extract" filtered.perf >fib.pt
base=$(($(tap_must show names filtered.perf | awk 'NR == 1 { print "0x" $1 " - 0x" $4 }')))
tap_equal 'the example coverage finds its edges, and nothing new in a second trace' \
	'fib.pt: 5 edges, 5 new fib.pt: 5 edges, 0 new' "$(tap_must coverage fib $base fib.pt fib.pt | xargs)"
tap_fails 'and says when code is missing' 0 'give .* bare packets their code' coverage fib 4096 fib.pt

head -c -3000 fib.data >cut.perf
tap_equal 'a truncated file ends with an event' '! partial 0' \
	"$(tap_must show branches cut.perf 2>errors | tail -n 1)"
tap_check 'and is a problem' grep '^partial 1 -: cut.perf is truncated' errors
rm fib
tap_must show branches fib.data >ours 2>errors
tap_check 'missing code is an error among the branches' grep -B 1 '^! no_code' ours
tap_check 'and a problem of its object' grep -E "^no_code [0-9]+ $work/fib: .* rtit_options.symfs" errors

# ---- Traces from real processors ----

sum_edges() {
	awk '$1 != "!" { count[$1 " " $2] += $3 } END { for (edge in count) print edge, count[edge] }' | sort
}

if [ -d "$traces" ]; then
	for name in foo unzip ${RTIT_LONG:+mruby}; do
		input=("$traces/$name"/{trace,code.bin} "$(sed 's/.*://' "$traces/$name/args")")
		tap_must libipt_edges "${input[@]}" | sum_edges >theirs
		same "$name: the edges are libipt's" theirs <(tap_must show edges "${input[@]}" 2>errors | sum_edges)
	done
else
	tap_skip "edges of traces from real processors" "$traces is absent; set RTIT_TRACES"
fi
tap_done

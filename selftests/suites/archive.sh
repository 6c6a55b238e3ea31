#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Recordings whose files are gone: the build-ID cache, perf archive and rtit archive.
. selftests/answers/lib.sh

mkdir home
export HOME=$PWD/home DEBUGINFOD_URLS=
unset PERF_BUILDID_DIR

# cached CMD...
cached() {
	PERF_BUILDID_DIR=$PWD/cache "$@"
}

# calls FILE FUNCTION [OPTION]...: its calls, and whether the result is exact.
calls() {
	rtit profile --json -i "$1" "${@:3}" | jq -r --arg name "$2" \
		'"\([.functions[] | select(.name == $name).calls] | add // 0) \(.exact)"'
}

# pack NAME [OPTION]...
pack() {
	cached rtit archive --strict -i "$1.data" -o "$1.rtit" "${@:2}" 2>errors
}

# patched OFFSET BYTES: plain.rtit with those bytes, as bad.rtit.
patched() {
	cp plain.rtit bad.rtit
	printf '%b' "$2" | dd of=bad.rtit bs=1 seek="$1" conv=notrunc status=none
}

fib=$top/selftests/workloads/fib.c
gcc -O0 -Wl,--build-id=none -o plain "$fib"
# Other code, with the same build ID.
gcc -O0 -Dfib=forged -o patched "$fib" -Wl,--build-id="0x$(readelf -n "$top/build/workloads/fib" | sed -n 's/.*Build ID: //p')"
printf '%s\n' 'asm(".pushsection .debug_gdb_scripts; .byte 4; .asciz \"x\\nprint(6 * 7000)\"; .popsection");' >script.h
gcc -O0 -g -include script.h -o stripped "$fib"
objcopy --only-keep-debug stripped stripped.debug
objcopy --strip-all --add-gnu-debuglink=stripped.debug stripped
tap_check "record" "$top/selftests/vm/run" --timeout 200 -- "$top/selftests/images/record.sh" "$top/build"

for each in 'fib fib 1973' 'plain fib 1973' 'jit jitted_second 250' 'patched forged 1973'; do
	read -r name function count <<<"$each"
	tap_equal "$name: from the cache" "$count true" "$(cached calls "$name.data" "$function")"
	tap_equal "$name: not without it" false "$(query "$name" .exact)"
	pack "$name"
	tap_equal "$name: from an archive" "$count true" "$(calls "$name.rtit" "$function")"
done
pack map
tap_equal "a perf map is kept too" "100 100" "$(cached rtit script -i map.data --itrace=qi -F ip,sym | grep -c jitted_first) $(
	rtit script -i map.rtit --itrace=qi -F ip,sym | grep -c jitted_first)"
tap_equal "--no-buildid-cache" "0 false" "$(cached calls uncached.data fib)"
tap_fails "an archive says what it lacks" 3 'lacks /dev/shm/gone/odd \\x1b' cached rtit archive --strict -i uncached.data -o uncached.rtit
tap_check "a file that was overwritten is not kept" grep 'overwritten: it has been overwritten' overwritten.errors
tap_equal "so the other is not taken for it" "0 false" "$(cached calls overwritten.data fib)"
tap_equal "a file that perf has linked into its cache keeps its time" 1 "$(sort -u times | wc -l)"
tap_check "a cache that cannot be written is only a warning" grep 'not kept in the build-ID cache /proc' homeless.errors

tap_check "perf archive" perf --buildid-dir cache archive fib.data
mkdir unpacked && tar -xf fib.data.tar.bz2 -C unpacked
tap_equal "rtit decodes with what perf packed" "1973 true" "$(PERF_BUILDID_DIR=unpacked calls fib.data fib)"
tap_equal "perf decodes with rtit's cache" 1973 "$(perf --buildid-dir cache script -f -i fib.data --itrace=c -F addr,sym,symoff | grep -c 'fib+0x0')"

pack stripped --symfs .
tap_equal "without --debug-files, no names" "0 true" "$(calls stripped.rtit fib)"
pack stripped --symfs . --debug-files
tap_equal "with them, names" "1973 true" "$(calls stripped.rtit fib)"
rtit debug --last 9000 -i stripped.rtit -- -batch -ex 'break fib' -ex reverse-continue >session 2>&1
tap_check "and lines in gdb" grep 'fib (n=<.*fib\.c:' session
tap_equal "which does not run a script that is in an archive" "1 0" "$(grep -c 'auto-loading has been declined' session) $(grep -c ^42000 session)"
tap_equal "gdb gets a file of any name, and prints no escape from it" "1 0" "$(
	rtit debug --last 9000 -i plain.rtit -- -batch -ex 'break fib' -ex reverse-continue -ex 'info threads' >session 2>&1
	echo "$(grep -c 'Breakpoint 1,.* fib' session) $(grep -c $'\e' session)")"

for command in stat script dump 'timeline --json' history; do
	read -ra words <<<"$command"
	tap_check "$command reads an archive" cmp <(cached rtit "${words[@]}" -i jit.data 2>&1) <(rtit "${words[@]}" -i jit.rtit 2>&1)
done
tap_equal "from a pipe" "1973 true" "$(calls - fib < <(cat fib.rtit))"
rtit archive -i plain.rtit -o again.rtit 2>/dev/null
tap_check "an archive of an archive is the same" cmp plain.rtit again.rtit
tap_check "zstd unpacks its perf.data" cmp fib.data <(zstd -dc fib.rtit)
tap_equal "it is private, and reading it has left nothing" "600 home" "$(stat -c %a fib.rtit) $(find home)"

head -c -100 fib.rtit >bad.rtit
tap_fails "a truncated archive" 1 'truncated or damaged' rtit stat -i bad.rtit
patched 16 '\x02'
tap_fails "a newer version" 1 'archive of version 2' rtit stat -i bad.rtit
patched 39 '\x7f'
tap_fails "an impossible size of the trace" 1 'truncated or damaged' rtit stat -i bad.rtit
patched 53 '\x01'
tap_fails "an impossible size of a member" 1 'damaged at byte 40' rtit stat -i bad.rtit
patched 500 'damage'
tap_check "a damaged member" grep 'bad.rtit is truncated or damaged' <(rtit stat -i bad.rtit)
mkdir local && cp plain local/$'odd \e[31m<name>' && touch -d 2000-01-01 local/*
tap_equal "is not replaced by a file that cannot be checked" "0 false" "$(calls bad.rtit fib --symfs local)"
TMPDIR=/nowhere tap_fails "nowhere to unpack" 1 'set TMPDIR' rtit stat -i fib.rtit
tap_fails "no -o" 2 'name the archive' rtit archive -i fib.data
tap_fails "-o is the input" 2 'would replace' rtit archive -i fib.data -o fib.data
tap_done

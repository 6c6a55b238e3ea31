#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Where the trace or the code is incomplete, rtit invents nothing and says what is missing.
# shellcheck disable=SC2016 # jq has variables of its own
. selftests/answers/lib.sh
. "$top/selftests/cases/lib.sh"

problems='[.problems[] | "\(.kind) \(.object // "" | sub(".*/"; ""))"] | unique | join(", ")'

# ---- Libraries that are withheld ----

libraries=(lib{a,b,c}.so)

# The branches that rtit reports more often than the processor took them.
invented() {
	rtit script -i mix.data --itrace=b -F ip,addr,flags 2>/dev/null | awk '
		NR == FNR { taken[$2, $3]++; next }
		!/tr (strt|end)/ && taken[$(NF - 2), $NF]-- <= 0 { count++ }
		END { print count + 0, (FNR > 1000 ? "of many" : "of few") }' branches -
}

cpus=(goldmont)
[ -z "${RTIT_LONG:-}" ] || cpus+=(broadwell skylake alderlake)
RANDOM=1
for cpu in "${cpus[@]}"; do
	cp "$cases"/lib?.so .
	record --cpu "$cpu" --branches branches <<<"mix -- $cases/plugins mix ${libraries[*]/#/./}"
	tap_equal "$cpu: with all libraries, nothing is missing" true "$(query mix .exact)"
	for subset in 1 $((2 + RANDOM % 6)) ${RTIT_LONG:+$((2 + RANDOM % 6)) $((2 + RANDOM % 6))}; do
		missing=()
		cp "$cases"/lib?.so .
		for i in "${!libraries[@]}"; do
			((subset >> i & 1)) && missing+=("${libraries[i]}")
		done
		rm "${missing[@]}"
		blamed=$(printf 'no_code %s, ' "${missing[@]}")
		tap_equal "$cpu, without ${missing[*]}: only they are blamed, and never() has no call" \
			"${blamed%, } 0" "$(query mix "\"\\($problems) \\([f(\"never\")] | length)\"")"
		tap_equal "$cpu, without ${missing[*]}: each branch was taken" "0 of many" "$(invented)"
	done
done

# ---- Code that changes ----

cp "$cases/patch" unlabelled
objcopy --remove-section .note.gnu.build-id unlabelled
start_cpu=0 record <<END
reload -- $cases/plugins reload $cases/liba.so $cases/libb.so
again -- $cases/plugins reload $cases/liba.so
rwx -- $cases/patch rwx
rw -- $cases/patch rw
unlabelled -- ./unlabelled
wrapped --snapshot -m 64K -- $cases/migrate
whole --snapshot -- $cases/migrate briefly
END
record --cpu broadwell <<<"coarse -- $cases/plugins reload $cases/liba.so $cases/libb.so"

tap_equal "libraries that take turns at one address" "[250,250,true]" \
	"$(query reload '[f("fa", "fb").calls, .exact]')"
tap_equal "one library that is loaded again" "[500,true]" "$(query again '[f("fa").calls, .exact]')"
tap_equal "without MTC, which of them ran is in doubt" "changed_code liba.so, changed_code libb.so" \
	"$(query coarse "$problems")"
for name in rwx rw; do
	tap_equal "code that was made writable ($name)" "changed_code patch" "$(query $name "$problems")"
done
tap_fails "--strict refuses it, and says why" 3 'patch: the process made this code writable' \
	rtit profile --strict -i rw.data
tap_equal "a file without a build ID is trusted while it is unchanged" true "$(query unlabelled .exact)"
touch unlabelled
tap_equal "and not afterwards" "changed_code unlabelled" "$(query unlabelled "$problems")"

# ---- Snapshots ----

tap_equal "old trace of one CPU is not joined to the wrapped buffer of another" "1 1 0" \
	"$(query wrapped .gaps) $(folded wrapped | grep -c ';early;leaf ') $(folded wrapped | grep -c ';early;.*busy')"
tap_equal "the call that the gap cuts has no duration, and not the gap's time" true \
	"$(query wrapped 'f("early").durations == null and f("early").total_time_ns < f("busy").total_time_ns' --durations)"
tap_equal "the gap is counted once, on any number of threads" "1 1" \
	"$(query wrapped .gaps -j4) $(query wrapped .gaps -g)"
tap_equal "a thread that moves without a gap keeps its stack" "0 main;busy;leaf main;early;leaf" \
	"$(query whole .gaps) $(stacks_of whole leaf | xargs)"

# ---- Coverage ----

mkdir -p tests/deep
cp "$top/selftests/cases/sign.c" .
echo 'int sign(int); int main(void) { return sign(-1) != -1; }' >negative.c
echo 'int sign(int); int main(void) { return sign(1) != 1; }' >positive.c
gcc -g -o negative negative.c ./sign.c
env -C tests/deep gcc -g -o ../../positive ../../positive.c ..//../sign.c
record <<<"programs -- sh -c './negative; ./positive; ./positive'"
tap_equal "programs that share a source file add up in one record" \
	"SF:$PWD/sign.c FN:3,sign FNDA:3,sign BRDA:5,0,0,1 BRDA:5,0,1,2 BRF:2 BRH:2 DA:5,3 DA:6,1 DA:7,2" \
	"$(rtit profile --format lcov -i programs.data | sed -n '/^SF:.*sign.c/,/^end/p' |
		grep -E '^(SF|FN:|FNDA|BR|DA:[567])' | xargs)"
tap_done

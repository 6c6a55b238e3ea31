#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Each format, read by a program that we did not write. suites/long has the large ones.
# shellcheck disable=SC2016 # jq and awk have variables of their own
. selftests/answers/lib.sh

record <<END
throws -- $bin/throws
covered -- $bin/covered
names -- $bin/scenes names threads
busy -- $bin/scenes busy
alone --per-thread --filter 'filter * @ $bin/covered' -- setarch -R $bin/covered
untimed -e rtit/tsc=0,mtc=0/u --per-thread -- $bin/scenes tails
END
tap_check "catch a call" "$top/selftests/vm/run" --timeout 120 -- \
	rtit catch --on at_tail -o caught.data -- "$bin/scenes" tails
record --fault ovf=100,seed=1 <<<"gaps -- $bin/throws"

# ---- callgrind ----

# "FUNCTION COUNT" for the calls into the program's own functions, from a callgrind file.
calls_into() {
	awk -v program="$bin/throws" '
		function name(kind, text, id) {
			sub(/^[a-z]+=/, "", text)
			if (!match(text, /^\([0-9]+\)/))
				return text
			id = kind substr(text, 1, RLENGTH)
			if (length(text) > RLENGTH)
				names[id] = substr(text, RLENGTH + 2)
			return names[id]
		}
		/^ob=/ { object = name("ob", $0) }
		/^cob=/ { callee_object = name("ob", $0) }
		/^c?fn=/ { callee = name("fn", $0) }
		/^calls=/ {
			if ((callee_object ? callee_object : object) == program)
				count[callee] += substr($1, 7)
			callee_object = ""
		}
		END { for (callee in count) print callee, count[callee] }' "$1"
}

# Callgrind has its own names for the start-up code, and its own idea of a function's cold part.
own_functions() {
	grep -E '^(app::|std::|main )' | grep -v -e '\.cold' -e '\.part\.' -e '@plt ' |
		awk '{ n = $NF; $NF = ""; sum[$0] += n } END { for (name in sum) print name sum[name] }' |
		LC_ALL=C sort
}

valgrind -q --tool=callgrind --separate-recs=1 --demangle=no --callgrind-out-file=valgrind.out \
	"$bin/throws" >/dev/null
expected=$(calls_into valgrind.out | grep -v -e '\.cold ' -e '\.part\.' | c++filt -p | own_functions)
rtit profile --format callgrind -i throws.data -o callgrind.out
tap_equal "calls equal callgrind's" "$expected" \
	"$(query throws '.functions[] | select(.object | endswith("/throws")) | "\(.name) \(.calls)"' |
		own_functions)"
tap_equal "so do those of the call tree" "$expected" "$(calls_into callgrind.out | own_functions)"

annotated() {
	callgrind_annotate --auto=no --threshold=100 "${@:2}" callgrind.out 2>&1 |
		grep -m1 -F "$1" | awk '{ gsub(",", ""); print $1 }'
}
tap_equal "callgrind_annotate: the total" "$(query throws .instructions)" "$(annotated TOTALS)"
tap_equal "callgrind_annotate: self" "$(query throws 'f("app::fib<int>").self_instructions')" \
	"$(annotated ':app::fib<int> ')"
tap_equal "callgrind_annotate: inclusive" \
	"$(query throws 'f("main").total_instructions' --children)" \
	"$(annotated 'throws.cc:main ' --inclusive=yes)"
tap_equal "callgrind_annotate: source lines, and no complaint" "1 0" \
	"$(callgrind_annotate callgrind.out 2>errors |
		grep -cE '^ *[0-9,]+ .*T sum = n < 2') $(wc -c <errors)"

# ---- lcov ----

source=$top/selftests/answers/covered.c
rtit profile --format lcov -i covered.data -o rtit.info
gcc -O0 --coverage -o instrumented "$source" && ./instrumented >/dev/null
gcov --json-format --branch-probabilities --stdout instrumented-covered.gcda >gcov.json
# gcov also lists labels, which have no code.
jq -r '.files[0].lines[] | "\(.line_number) \(.count)"' gcov.json |
	grep -vf <(grep -n ':$' "$source" | sed 's/:.*/ /; s/^/^/') >gcov.lines
tap_equal "each line that gcov knows ran as often as it says" "$(<gcov.lines)" \
	"$(awk -F'[:, ]' 'NR == FNR { known[$1]; next } /^DA:/ && $2 in known { print $2, $3 }' \
		gcov.lines rtit.info)"
tap_equal "the other lines are braces" "{ }" \
	"$(awk -F'[:, ]' 'FNR == 1 { file++ } file == 1 { known[$1] }
		file == 2 && /^DA:/ && !($2 in known) { other[$2] }
		file == 3 && FNR in other { gsub(/\t/, ""); print }' gcov.lines rtit.info "$source" |
		LC_ALL=C sort -u | paste -sd' ')"
tap_equal "functions ran as often as gcov says" \
	"$(jq -r '.files[0].functions[] | "FNDA:\(.execution_count),\(.name)"' gcov.json | sort)" \
	"$(grep ^FNDA: rtit.info | sort)"
# gcov has a branch for each case of a switch, where the code has a table or comparisons.
switch=$(grep -n 'switch (' "$source" | cut -d: -f1)
tap_equal "branches went as gcov says" \
	"$(jq -r '.files[0].lines[] | "\(.line_number) \(.branches[].count)"' gcov.json |
		grep -v "^$switch " | sort -n -k1 -k2)" \
	"$(awk -F'[:,]' '/^BRDA:/ { print $2, $5 + 0 }' rtit.info | grep -v "^$switch " |
		sort -n -k1 -k2)"
tap_equal "genhtml reads it" "functions..: 75.0% (3 of 4 functions)" \
	"$(genhtml --branch-coverage -o html rtit.info 2>&1 | grep -iE 'functions\.\.|warn|error' | xargs)"
rtit profile --format lcov -i throws.data -o throws.info
tap_check "genhtml reads optimised C++" genhtml --branch-coverage -o html throws.info

# ---- The timeline ----

decode() {
	protoc --proto_path="$top/user/export" --decode=perfetto.Trace perfetto.proto
}

rtit timeline -i throws.data --min-duration 0 | decode >throws.txt
tap_equal "protoc decodes the timeline: a slice for each call" \
	"$(query throws 'f("app::fib<int>").calls')" \
	"$(awk '/ iid:/ { iid = $2 } /name: "app::fib<int>"/ { fib = iid }
		/name_iid:/ { begun[$2]++ } END { print begun[fib] }' throws.txt)"
tap_equal "each slice ends, and time never goes back" "1 0 0" \
	"$(awk '/timestamp:/ { back += $2 < time; time = $2 }
		/SLICE_BEGIN/ { open++; some = 1 } /SLICE_END/ { open-- }
		END { print some, open, back }' throws.txt)"
tap_equal "a track for each thread" 4 \
	"$(rtit timeline -i names.data | decode | grep ' tid:' | sort -u | wc -l)"
tap_equal "--function keeps its calls, and those within" '["app::attempt",5,30,0]' \
	"$(timeline throws 'map(select(.ph == "B").name) as $names | [$names[0],
		(("app::attempt", "app::descend", "main") as $one | $names | indices($one) | length)]' \
		--function app::attempt)"

tap_equal "a trigger is marked on its thread" "[true,true]" \
	"$(timeline caught '(map(select(.name == "tails"))[0].tid) as $tid |
		.[] | select(.name // "" | startswith("trigger: ")) |
		[(.name | contains("at_tail")), .tid == $tid]')"

durations='[foreach (.[] | select(.ph == "B" or .ph == "E")) as $e ({ open: [] };
	if $e.ph == "B" then .open += [$e.ts] else .began = .open[-1] | .open |= .[:-1] end;
	select($e.ph == "E") | ($e.ts - .began) * 1000 | round)]'
tap_equal "--min-duration keeps exactly the calls that are as long" \
	"$(timeline throws "$durations | map(select(. >= 200000)) | select(length > 0)" --min-duration 0)" \
	"$(timeline throws "$durations" --min-duration '0.2 MS')"
start=$(timeline throws 'map(select(.ph == "B"))[0].ts')
since="map(select(.ph == \"B\" or .ph == \"E\").ts - $start | round) | [min, max]"
tap_equal "--time cuts slices to it" "[1000,3000]" "$(timeline throws "$since" --time 1ms,3ms)"
tap_equal "--time takes the trace's own seconds" "[1000,3000]" \
	"$(timeline throws "$since" --time "$(awk -v us="$start" \
		'BEGIN { printf "%.9f,%.9f", us / 1e6 + .001, us / 1e6 + .003 }')")"
rtit timeline --format json -i busy.data -o busy.json 2>errors
read -r left all limit < <(tr -d , <errors | sed -E 's/.* out (\w+) of (\w+) .*than ([^;]*);.*/\1 \2 \3/')
kept=$(grep -c '"ph":"B"' busy.json)
tap_equal "by default it stays small, and says what it left out" "1 $all 1" \
	"$((kept <= 500000 && all > 1000000)) $((kept + left)) $(grep -c 'left out' busy.json)"
tap_must test "$kept" -gt 0
tap_check "what it keeps is what that --min-duration keeps" cmp <(grep '"ph":"B"' busy.json) \
	<(rtit timeline --format json -i busy.data --min-duration "$limit" 2>/dev/null | grep '"ph":"B"')
# peak TIME: the KiB that it takes to write the calls that are as long. The decoder's caches grow
# with the trace, so both runs read the same one.
peak() {
	tap_must "$top/build/bench/measure" /dev/null rtit timeline --min-duration "$1" -i busy.data 2>/dev/null |
		cut -d' ' -f3
}
tap_equal "a million slices take no more memory than a few, give or take 4 MiB" 1 \
	"$(($(peak 0) < $(peak 1ms) + 4096))"
tap_equal "without time, instructions stand in for it" "[10000,1]" \
	"$(timeline untimed 'map(.name // "") | [map(select(. == "at_ping")),
		map(select(test("no timing"))) | length]')"

# ---- Every source ----

answers=('profile --format '{text,json,folded,svg,pprof,callgrind,lcov,bolt}
	'timeline --format '{perfetto,json})

# is_answer FILE TRACE COMMAND OPTION...: the file names the program's function. A format that has
# no times or threads is the same as for that stored trace.
is_answer() {
	case $* in
	*lcov | *bolt) [ -s "$1" ] && rtit "${@:3}" -i "$2" | cmp - "$1" ;;
	*) zgrep -qa collatz "$1" ;;
	esac
}

"$top/build/bench/extract" alone.data >alone.pt
for answer in "${answers[@]}"; do
	read -ra words <<<"$answer"
	rtit "${words[@]}" -i - < <(cat alone.data) >piped.out 2>/dev/null
	tap_check "$answer of a pipe" is_answer piped.out alone.data "${words[@]}"
	# Without randomisation, that is where Linux puts a program.
	rtit "${words[@]}" --pt alone.pt --elf "$bin/covered:0x555555554000" >bare.out 2>/dev/null
	tap_check "$answer of bare packets" is_answer bare.out alone.data "${words[@]}"
done
if [ -n "${RTIT_LONG:-}" ]; then
	for answer in "${answers[@]}"; do
		echo "rtit $answer -o live.${answer// /} -- $bin/covered"
	done >live.sh
	tap_check "trace live" "$top/selftests/vm/run" --timeout 300 -- sh -e live.sh
	for answer in "${answers[@]}"; do
		read -ra words <<<"$answer"
		tap_check "$answer of a live target" \
			is_answer "live.${answer// /}" covered.data "${words[@]}"
	done
fi

# ---- Gaps, and names that look like syntax ----

for format in text json folded svg pprof callgrind lcov bolt; do
	rtit profile --format $format -i gaps.data -o gaps.$format 2>errors
	tap_check "$format tells of an overflow on standard error" grep 'dropped packets' errors
	[ $format = bolt ] || tap_check "$format has it inside" zgrep -qa 'dropped packets' gaps.$format
done
tap_equal "the timeline marks each" "$(query gaps '.overflows | select(. > 0)')" \
	"$(rtit timeline -i gaps.data 2>/dev/null | decode | grep -c 'name: "gap: overflow"')"
tap_equal "folded stacks stay well-formed, and add up" "$(query gaps .instructions)" \
	"$(awk '$NF !~ /^[0-9]+$/ { bad++ } { sum += $NF } END { print bad sum }' gaps.folded)"

odd="</text><b>&amp;'x';,\"y\""
comm='\x1b[31m<i>\x0a\xff"'
for options in -g "-s thread" "-s line" --durations "--format "{json,folded,svg,callgrind,lcov}; do
	read -ra words <<<"$options"
	rtit profile -i names.data "${words[@]}" -o names.out
	tap_equal "no control or broken character: $options" "0 1" \
		"$(LC_ALL=C grep -caP '[\x00-\x1f\xff]' names.out) $(grep -cm1 'amp' names.out)"
done
tap_equal "names in text" 2 "$(rtit profile -i names.data -g | grep -cF -e "$odd" -e "$comm")"
tap_equal "names in JSON" "$odd" "$(query names '.functions[].name | select(test("amp;"))')"
tap_equal "names in folded stacks" "$comm ${odd//;/:}" \
	"$(folded names | awk -F';' '/amp:/ { sub(/ [0-9]+$/, ""); print $1, $NF }')"
rtit profile --format svg -i names.data -o names.svg
tap_equal "names in the flame graph, by an XML parser" "$comm"$'\n'"$odd" \
	"$(for part in '31m' 'amp;'; do
		xmllint --xpath "string(//*[local-name() = 'text'][contains(., '$part')])" names.svg
	done)"
tap_equal "names in the timeline" "$comm $odd" \
	"$(timeline names '[.[] | (select(.name == "thread_name").args.name, .name // "") |
		select(test("31m|amp;"))] | unique | reverse | join(" ")' --min-duration 0)"
rtit profile --format callgrind -i names.data -o callgrind.out
tap_equal "names in callgrind_annotate" \
	"$(query names '.functions[] | select(.name | test("amp;")).self_instructions')" \
	"$(annotated "$odd")"

# ---- What cannot be done ----

tap_fails "an unknown format" 2 "not one of .*callgrind" rtit profile --format xml -i busy.data
tap_fails "an option that the format cannot show" 2 "--durations is not for --format svg" \
	rtit profile --durations --format svg -i busy.data
tap_fails "a duration without a unit" 2 "such as 5us" rtit timeline --min-duration 5 -i busy.data
tap_fails "time from a trace without" 1 "no timing packets" \
	rtit profile --weight time -i untimed.data
tap_fails "an object that did not run" 1 "no code of 'libfoo.so' ran" \
	rtit profile --format bolt --object libfoo.so -i covered.data
tap_fails "coverage without DWARF" 1 "no source lines.*-g" \
	rtit profile --format lcov --object "$(query throws 'f("__cxa_throw").object')" -i throws.data
tap_fails "a function that never ran" 0 "no function of that name" \
	rtit timeline --function nothing -i covered.data
tap_equal "binary formats keep off a terminal" "with -o 1 with -o 1" \
	"$(script -qc 'rtit timeline -i busy.data; echo $?; rtit profile --format pprof -i busy.data; echo $?' \
		/dev/null </dev/null | tr -d '\r' | sed 's/.*name a file //' | xargs)"
tap_done

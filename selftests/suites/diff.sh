#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# rtit diff: two builds of a real program, compared with what callgrind measures; and bad inputs.
# shellcheck disable=SC2016 # jq and awk have variables of their own
. selftests/answers/lib.sh

old=$top/build/rtit
new=$bin/patched/rtit-next
{
	printf '\2\202%.0s' {1..8}
	printf '\2\43'
	printf '\231\1\161\0\20\0\0\0\0\4\6\1%.0s' {1..500}
} >packets
work='dump --pt packets -o /dev/null'
fixed_addresses=1 record --cpu skylake <<END
old --lossless -- $old $work
again --lossless -- $old $work
new --lossless -- $new $work
one -- $bin/scenes tails names
two -- $bin/scenes tails tails inlines
END

# json FILTER ARG...: jq's answer about the comparison.
json() {
	rtit diff --json "${@:2}" | jq -cr "def f(\$name): .functions[] | select(.name == \$name); $1"
}

# status ARG...
status() {
	"$old" diff "$@" >/dev/null 2>errors
	echo $?
}

# measured PROGRAM: "LINE COUNT" for each line of dump.c in print_packet(), and "all COUNT".
measured() {
	# shellcheck disable=SC2086 # several words
	tap_must valgrind -q --tool=callgrind --compress-strings=no --compress-pos=no \
		--callgrind-out-file=valgrind.out "$1" $work
	awk '/^fn=/ { own = $0 == "fn=print_packet"; file = home }
	     /^fl=/ { home = $0 } /^f[ie]=/ { file = $0 } /^calls=/ { getline; next }
	     own && /^[0-9]/ { all += $2; if (file ~ /dump\.c$/) lines[$1] += $2 }
	     END { for (line in lines) print line, lines[line]; print "all", all }' valgrind.out
}

# ---- Two builds ----

line=$(grep -n 'volatile size_t' "$bin/patched/dump.c" | cut -d: -f1)
measured "$old" >old.lines
measured "$new" >new.lines
grown=$(awk '$1 == "all" { sum = $2 - sum } END { print sum }' old.lines new.lines)
tap_equal "the patched function is first, with the change that callgrind measures" \
	"print_packet $grown 0 changed" \
	"$(json '.functions[0] | "\(.name) \(.change.instructions) \(.change.calls) \(.status)"' old.data new.data)"
tap_equal "so is the patched line" "$(grep "^$line " new.lines) dump.c appeared" \
	"$(json '.lines[0] | "\(.line) \(.change.instructions) \(.file | sub(".*/"; "")) \(.status)"' \
		--sort line old.data new.data)"
# A line below the patch has changed only if callgrind's count for it has.
tap_equal "the lines below the patch have moved, and are not taken for changes" \
	"$(awk -v patch="$line" 'NR == FNR { old[$1 + ($1 >= patch)] = $2; next }
		$1 != "all" && $2 != old[$1] { print $1, $2 - old[$1] }' <(grep -v all old.lines) new.lines | sort -n)" \
	"$(json '.lines[] | select(.file // "" | endswith("/dump.c")) | select(.new.line > 0) |
		"\(.line) \(.change.instructions)"' --sort line old.data new.data | sort -n)"
tap_equal "the text begins with that function" "+$grown print_packet rtit-next" \
	"$(rtit diff old.data new.data | awk '!/^#/ { gsub(",", ""); print $1, $6, $7; exit }')"
tap_equal "and by stack, with its callers" "main dump__print print_packet $grown" \
	"$(json '.stacks[0] | "\(.stack | map(select(test("^(main|dump__print|print_packet)$"))) |
		join(" ")) \(.change.instructions)"' --sort stack old.data new.data)"
tap_equal "every function of the renamed program is matched" "[]" \
	"$(json '[.functions[] | select(.object | test("/rtit")) | select(.status | test("went|appeared")).name]' \
		old.data new.data)"
tap_equal "old and new are the fields of each profile's function" \
	"$(query old 'f("print_packet")') $(query new 'f("print_packet")')" \
	"$(json 'f("print_packet") | "\(.old) \(.new)"' old.data new.data)"
for key in function line stack object command process; do
	list=${key}s
	tap_equal "by $key, the changes add up to the total" true \
		"$(json ".change.instructions as \$all | [.${list/sss/sses}[].change.instructions] | add == \$all" \
			--sort "$key" one.data two.data)"
done

# ---- The gate ----

rtit profile --json -g -i old.data -o old.json
rtit archive -i new.data -o new.rtit
tap_equal "two runs of one build pass at 0%" "0 0" \
	"$(status --fail-above 0% old.data again.data) $(json .change.instructions old.json again.data)"
tap_equal "the patch fails, and the opposite passes" "3 0" \
	"$(status --fail-above 0% old.json new.rtit) $(status --fail-above 0 new.rtit old.json)"
total='f("print_packet").total_instructions'
percent=$(query new "100 * ($total / $(query old "$total" --children) - 1)" --children)
tap_equal "on a function, it fails just below its change, and passes just above" "3 0 3 0" \
	"$(for input in old.data old.json; do
		status --function print_packet --fail-above "$(jq -n "$percent - 0.01")%" "$input" new.data
		status --function print_packet --fail-above " $(jq -n "$percent + 0.01") % " "$input" new.data
	done | paste -sd' ')"
tap_fails "a function that did not run fails it" 3 'nothing ran in old.json within --function absent' \
	"$old" diff --fail-above 5% --function absent old.json old.json
tap_fails "so does one among several" 3 'new.data: function absent did not run' \
	"$old" diff --fail-above 100% --function absent --function print_packet old.data new.data
tap_fails "and an object" 3 'old.json: object libabsent did not run' \
	"$old" diff --fail-above 100% --object libc,libabsent old.json old.json
tap_fails "and an IFUNC, which does not count the code that it picks" 3 'function strlen is an IFUNC' \
	"$old" diff --fail-above 100% --function strlen old.data new.data
tap_equal "a narrowed total of calls is the same from a recording, a profile and its rows" \
	"$(query one '[.functions[].calls] | add | "\(.) \(.) \(.)"' --function tails)" \
	"$(query one .calls --function tails) $(
		json '"\(.old.calls) \(.new.calls)"' --function tails <(query one . -g) one.data)"
jq '.gaps = 1 | .exact = false' old.json >gap.json
jq '.exact = false' old.json >doubt.json
for input in gap doubt; do
	tap_fails "an input with a $input fails it" 3 "warning: new: .*$input.json is not exact" \
		"$old" diff --fail-above 100% old.json $input.json
done
tap_equal "without a gate, that is only said" "0 false 3" \
	"$(status old.json gap.json) $(json .exact old.json gap.json 2>/dev/null) $(status --strict old.json gap.json)"

# ---- What appeared and went, time, and the flame graph ----

tap_equal "what appeared, went and doubled" "appeared went 10000 20000" \
	"$(json '"\(f("inlines").status) \(f("names").status) \(f("at_ping") | "\(.old.calls) \(.new.calls)")"' \
		one.data two.data)"
tap_equal "time is compared on request" \
	"$(($(query two 'f("ping").self_time_ns' --children) - $(query one 'f("ping").self_time_ns' --children)))" \
	"$(json 'f("ping").change.time_ns' --weight time one.data two.data)"
tap_equal "--percent-limit leaves the large changes" "odd ping" \
	"$(json '[.functions[].name | sub(".*amp;.*"; "odd")] | sort | join(" ")' --percent-limit 4 one.data two.data)"
rtit diff --format svg -o change.svg one.data two.data
tap_equal "the flame graph is XML: red has grown, and blue has gone" "hsl(0 +10,000 calls hsl(220 -1 calls" \
	"$(python3 - <<-'END'
		import xml.etree.ElementTree as tree
		frames = tree.parse("change.svg").find(".//*[@id='frames']")
		found = [next(f for f in frames if test(f[2].text)) for test in
			 (lambda name: name == "at_ping", lambda name: name.startswith("</text>"))]
		print(*(f"{f[1].get('fill').split(',')[0]} {f[0].text.split('; ')[-1][:-1]}" for f in found))
	END
	)"

# ---- Inputs as they are saved, and bad ones ----

{ printf '\357\273\277\r\n'; sed 's/$/\r/' old.json; } >windows.json
tap_equal "a byte order mark and CRLF, a pipe, and standard input" "0 0 0" \
	"$(json .change.instructions windows.json old.json) $(json .change.instructions <(cat old.json) old.json) $(
		json .change.instructions windows.json - <old.json)"

# refused REGEX FILE [OPTION]...
refused() {
	tap_fails "refused: ${*:2}" 1 "$1" "$old" diff "${@:3}" "$2" old.json
}

head -c 5000 old.json >cut.json
iconv -t UTF-16 old.json >utf16.json
echo '{"traceEvents": []}' >foreign.json
printf '[%.0s' {1..100000} >deep.json
echo '{' >huge.json
truncate -s 257M huge.json
jq 'del(.functions[3])|del(.tree)' old.json >lacking.json
jq '.tree[5].parent = 9' old.json >forward.json
jq '.functions[0].calls = -1' old.json >negative.json
rtit stat --json -i one.data -o totals.json
rtit profile --json -i one.data -o flat.json
rtit profile --json --percent-limit 1 -i one.data -o limited.json
rtit profile --json --function tails -i one.data -o narrowed.json
rtit annotate ping --json -i one.data -o listing.json
refused 'not a profile from rtit' listing.json
refused 'cut.json is not a JSON profile: line [0-9]+' cut.json
refused 'is in UTF-16' utf16.json
refused 'not a profile from rtit: "instructions"' foreign.json
refused 'not a JSON profile' deep.json
refused 'larger than 256 MiB' huge.json
refused 'do not add up' lacking.json
refused '"parent" is missing or wrong' forward.json
refused '"calls" is missing or wrong' negative.json
refused '"functions" is missing' totals.json
refused 'made with --percent-limit' limited.json
refused 'made with --function tails; give diff exactly that' narrowed.json
refused 'has no lines.*--sort line' flat.json --sort line
refused 'no call tree, which --function needs' flat.json --function ping
refused '--time needs a recording' flat.json --time 0ms,1ms
refused 'absent.*No such file' absent
rm huge.json
tap_fails "one input is too few" 2 'OLD and NEW' "$old" diff old.json
tap_fails "-o never replaces an input" 2 'would replace an input' "$old" diff -o old.json old.json flat.json
tap_done

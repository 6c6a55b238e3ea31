#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# rtit annotate, and the options that narrow a profile. The right counts are those of rtit script,
# which prints each instruction, and of callgrind.
# shellcheck disable=SC2016 # jq and awk have variables of their own
. selftests/answers/lib.sh

echo "for i in 1 2 3; do $bin/covered; $bin/scenes plt; done" >many.sh
objcopy --remove-section .note.gnu.build-id "$bin/covered" stale
touch -d 2001-01-01 stale
ln -s stale other-name
record --cpu skylake <<END
stale -- ./stale
covered -- $bin/covered
throws -- $bin/throws
scenes -- $bin/scenes plt signals threads jumps inlines
cycles -e rtit/cyc/u -- $bin/covered
many -- sh many.sh
END

# listing NAME FUNCTION FILTER [OPTION]...
listing() {
	rtit annotate "$2" --json -i "$1.data" "${@:4}" | jq -cr "$3"
}

# ran NAME FIELDS [OPTION]...: a line for each instruction.
ran() {
	rtit script --itrace=i1i -F "$2" -i "$1.data" "${@:3}"
}

tally() {
	awk '{ count[$1]++ } END { for (word in count) print count[word], word }' | LC_ALL=C sort
}

# ---- annotate ----

hex='def hex: ltrimstr("0x") | explode | reduce .[] as $c (0; 16 * . + $c - (if $c > 96 then 87 else 48 end));'
for pair in covered:classify covered:do_lookup_x scenes:signals scenes:handler scenes:worker; do
	IFS=: read -r name function <<<"$pair"
	tap_equal "$function: each instruction ran as often as script says" \
		"$(ran "$name" ip,sym,symoff | grep -F " $function+" | cut -d+ -f2 | xargs printf '%d\n' | tally)" \
		"$(listing "$name" "$function" "$hex"'.functions[] | (.address | hex) as $start | .code[] |
			select(.count > 0) | "\(.count) \((.address | hex) - $start)"' | LC_ALL=C sort)"
done
tap_equal "it lists the instructions that objdump does, also those that never ran" \
	"$(objdump --disassemble=classify --no-show-raw-insn "$bin/covered" | sed -En 's/^ +([0-9a-f]+):.*/0x\1/p')" \
	"$(listing covered classify '.functions[0].code[].address')"
tap_equal "Collatz from 27: 111 steps, of which 70 are even" '[[111,70],[112,111]]' \
	"$(listing covered collatz '[.functions[0].code[] | select(.taken) | [.count, .taken]]')"
tap_equal "a jump table's targets" '[3,3,2]' \
	"$(listing covered classify '[.functions[0].code[].targets[]?.count] | sort | reverse')"
tap_equal "an indirect call's target in another object" "compare 2" \
	"$(listing scenes bsearch '.functions[0].code[].targets[]? | "\(.function) \(.count)"')"
rtit annotate collatz -i covered.data -o text
tap_equal "the text has the source with its counts, and each branch" "1 1" \
	"$(grep -cE '% +[0-9]+ +41 +[0-9]+ +value = 3 \* value \+ 1;$' text) $(
		grep -cE ' 111 +[0-9a-f]+: +jz .*<collatz\+0x[0-9a-f]+> +taken 70 \(63.1%\)$' text)"
tap_equal "lines are those of profile --sort line" \
	"$(query throws '[.lines[] | select(.function | startswith("app::measure")) | [.line, .self_instructions]] | sort' --sort line)" \
	"$(listing throws app::measure '[.functions[].lines[] | select(.count > 0) | [.line, .self_instructions]] | sort')"
tap_equal "cycles are those that script gives the same instructions" \
	"$(rtit script --itrace=i1i -F ip,sym,ipc -i cycles.data |
		awk '$2 == "collatz" && /IPC/ { sub(/.*\//, ""); sum += $0 } END { print sum }')" \
	"$(listing cycles collatz '.functions[0].cycles | select(. > 0)')"
tap_equal "without CYC there are none" null "$(listing covered collatz '.functions[0].cycles')"
tap_equal "--percent-limit leaves the hot instructions" 111 \
	"$(listing covered collatz '[.functions[0].code[].count] | min' --percent-limit 5)"
tap_equal "--sort process shows who ran it" 3 \
	"$(listing many collatz '.processes | map(select(.name == "covered")) | length' --sort process)"
tap_fails "a function that did not run is an error" 1 "no function called 'never' ran" \
	"$top/build/rtit" annotate never -i covered.data
tap_fails "and so is none" 2 'name the function' "$top/build/rtit" annotate -i covered.data
tap_fails "and so are two" 2 "'classify' is a second function" \
	"$top/build/rtit" annotate collatz classify -i covered.data
tap_equal "an alias finds the function" \
	"$(listing throws cfree '.functions[].self_instructions | select(. > 0)')" \
	"$(listing throws __libc_free '.functions[].self_instructions')"
tap_equal "an IFUNC is said to be one" 1 \
	"$("$top/build/rtit" annotate strlen -i covered.data 2>&1 | grep -c 'strlen in libc.so.6 is an IFUNC')"
tap_equal "an operand relative to the IP is shown as objdump shows it" \
	"$(objdump --disassemble=classify "$bin/covered" | grep -o '0x[0-9a-f]*(%rip)')" \
	"$(listing covered classify '.functions[0].code[].text' | grep -o '0x[0-9a-f]*(%rip)')"
tap_equal "source that is newer than the program gets a warning" "0 1" \
	"$(grep -c 'newer than the program' text) $(rtit annotate collatz -i stale.data | grep -c 'newer than the program')"

# ---- callgrind's positions and jumps ----

# Each cost, jump and call of the program's own functions, by address.
positions() {
	awk -v wanted='^(main|classify|collatz)$' '
		/^c?fn=/ { id = $1; sub(/.*=/, "", id); if (NF > 1) names[id] = $2; name = id in names ? names[id] : id }
		/^fn=/ { own = name ~ wanted }
		/^calls=/ { kind = $1; callee = name; getline; if (own && callee ~ wanted) print $1, kind, $3; next }
		/^(jump|jcnd)=/ { split($1, n, /[=\/]/); to = $2; getline
			if (own) { counts[$1 " " n[1] " " to] += n[2]; counts[$1 " of " to] += n[3] }
			next }
		own && /^0x/ { counts[$1 " " $2] += $3 }
		END { for (at in counts) print at, counts[at] }' "$1" | LC_ALL=C sort
}

tap_must valgrind -q --tool=callgrind --dump-instr=yes --collect-jumps=yes --compress-strings=no \
	--compress-pos=no --skip-plt=no --callgrind-out-file=valgrind.out "$bin/covered" >/dev/null
rtit profile --format callgrind -i covered.data -o callgrind.out
tap_equal "the callgrind export has callgrind's own instructions, jumps and calls" \
	"$(positions valgrind.out)" "$(positions callgrind.out)"

# ---- Narrowing ----

# counts NAME [OPTION]...: the self instructions of each function, flat and with stacks.
counts() {
	local list='.functions[] | select(.self_instructions > 0)' flat

	flat=$(query "$1" "$list"' | "\(.self_instructions) \(.name)"' "${@:2}" | LC_ALL=C sort)
	[ "$(query "$1" '[.tree[].self_instructions] | add' -g "${@:2}")" = "$(query "$1" .instructions "${@:2}")" ] ||
		echo "the tree has another sum"
	grep -E ' (at_[a-z]+|worker|dive|handler|signals|main|compare)$' <<<"$flat"
}

own() {
	awk '$NF ~ /^(at_[a-z]+|worker|dive|handler|signals|main|compare)$/ { print $NF }' | tally
}

tid=$(query scenes '.threads[] | select(.name == "worker" and .functions[].calls == 200).tid' --sort thread | head -n 1)
tap_equal "--tid" "$(ran scenes ip,sym --tid "$tid" | own)" "$(counts scenes --tid "$tid")"
range=$(ran scenes time,ip,sym --ns | awk '/ at_thread$/ && ++n % 200 == 0 && n < 500 { print $1 }' | tr -d : | paste -sd,)
tap_equal "--time" "$(ran scenes ip,sym --time "$range" | own)" "$(counts scenes --time "$range")"
tap_equal "--object" "$(ran scenes ip,dso | grep -c libc.so.6)" "$(query scenes .instructions --object libc)"
tap_equal "--object, twice" "$(ran scenes ip,dso | grep -c -e libc.so.6 -e /scenes)" \
	"$(query scenes .instructions --object libc.so.6 --object "$bin/scenes")"
tap_equal "--object, as a list and by a link beside the file" "$(ran stale ip,dso | grep -c -e libc.so.6 -e /stale)" \
	"$(cd / && "$top/build/rtit" profile --json --object 'libc, other-name' -i "$OLDPWD/stale.data" | jq .instructions)"
tap_equal "what is left out makes up the whole" "$(query scenes .instructions)" \
	"$(query scenes '.instructions + .left_out_instructions' --function dive --object scenes)"
tap_must valgrind -q --tool=callgrind --toggle-collect=classify --toggle-collect=collatz \
	--callgrind-out-file=under.out "$bin/covered" >/dev/null
tap_equal "--function counts what callgrind collects under it" "$(sed -n 's/^totals: //p' under.out)" \
	"$(query covered .instructions --function classify --function collatz)"
for pair in scenes:dive scenes:signals throws:app::measure; do
	tap_equal "--function ${pair#*:} has its total, and its time" \
		"$(query "${pair%%:*}" "[.functions[] | select(.name == \"${pair#*:}\")] | max_by(.total_instructions) |
			[.total_instructions, .total_time_ns, .calls]" --children)" \
		"$(query "${pair%%:*}" "[.instructions, ([.functions[].self_time_ns] | add),
			([f(\"${pair#*:}\")] | max_by(.total_instructions).calls)]" --children --function "${pair#*:}")"
done
tap_equal "annotate is narrowed in the same way" 200 \
	"$(listing scenes at_thread '.functions[0].code[0].count' --tid "$tid" --function worker)"
tap_equal "it does not depend on -j" "$(rtit profile -j1 --object libc -i many.data)" \
	"$(rtit profile -j2 --object libc -i many.data)"
tap_equal "nothing within it is said" "nothing ran within --function absent" \
	"$(rtit profile --function absent -i covered.data 2>&1 >/dev/null | sed -n '1s/^rtit: //p')"

# ---- Sums and limits ----

tap_equal "--sort command" "$(ran many comm | tally)" \
	"$(query many '.commands[] | "\(.instructions) \(.name)"' --sort command | LC_ALL=C sort)"
tap_equal "--sort process" "$(ran many pid | tally)" \
	"$(query many '.processes[] | "\(.instructions) \(.pid)"' --sort process | LC_ALL=C sort)"
tap_equal "--sort object" "$(ran many ip,dso | awk -F '[()]' '{ print $2 }' | tally)" \
	"$(query many '.objects[] | "\(.instructions) \(.name)"' --sort object | LC_ALL=C sort)"
tap_equal "a command has one row, however many processes it has" "3 covered" \
	"$(rtit profile --sort ' COMM ' -i many.data | awk '/covered/ { print $3, $4 }')"
tap_equal "--percent-limit keeps exactly the rows that are as large" \
	"$(query scenes '.instructions as $all | [.functions[] | select(.self_instructions >= $all * .02)]')" \
	"$(query scenes .functions --percent-limit 2%)"
tap_equal "and their indices stay right" true \
	"$(query scenes '. as $p | [.tree[] | select(.parent) | $p.functions[.function_index].name == .name and
		$p.tree[.parent].total_instructions >= .total_instructions] | length > 3 and all' -g --percent-limit 2)"
tap_equal "and the table has those rows" "$(query scenes '.functions | length' --percent-limit 2)" \
	"$(rtit profile --percent-limit 2 -i scenes.data | grep -vc '^#')"
tap_fails "a format that cannot omit rows refuses it" 2 'only for: text json svg' \
	"$top/build/rtit" profile --format folded --percent-limit 1 -i scenes.data
tap_done

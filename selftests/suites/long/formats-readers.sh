#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The formats whose readers are large: Go's pprof, BOLT and Chromium.
# shellcheck disable=SC2016 # jq and awk have variables of their own
. selftests/answers/lib.sh

record --cpu skylake <<END
throws -- $bin/throws
names -- $bin/scenes tails names
twice -- $bin/scenes tails tails
covered -- $bin/covered
END

pprof() {
	HOME=$PWD GOCACHE=$PWD/go go tool pprof -nodefraction=0 "$@" 2>&1
}

# Its flat and cumulative values for a function.
top() {
	pprof -top "${@:2}" | name=$1 awk '$NF == ENVIRON["name"] { print $1 + 0, $4 + 0 }' OFMT=%.0f
}

rtit profile --format pprof -i throws.data -o throws.pb.gz
tap_equal "pprof: instructions" \
	"$(query throws 'f("app::measure") | "\(.self_instructions) \(.total_instructions)"' --children)" \
	"$(top app::measure throws.pb.gz)"
tap_equal "pprof: time" \
	"$(query throws 'f("main") | "\(.self_time_ns) \(.total_time_ns)"' --children)" \
	"$(top main -sample_index=time -unit=ns throws.pb.gz)"
tap_equal "pprof: calls" 21891 "$(top 'app::fib<int>' -sample_index=calls throws.pb.gz | cut -d' ' -f1)"
tap_equal "pprof: no run-time address" 0 "$(tap_must pprof -raw throws.pb.gz | grep -c '[^+]0x[1-9a-f]')"
rtit profile --format pprof -i covered.data -o covered.pb.gz
tap_equal "pprof: -list has the counts of each line" \
	"$(query covered '.lines[] | select(.function == "main") | "\(.line) \(.self_instructions) \(.total_instructions)"' \
		--sort line --children)" \
	"$(pprof -list '^main$' covered.pb.gz | awk '$1 ~ /^[0-9]/ && $3 ~ /^[0-9]+:/ { print $3 + 0, $1, $2 }')"
odd="</text><b>&amp;'x';,\"y\""
rtit profile --format pprof --sort thread -i names.data -o names.pb.gz
tap_equal "pprof: names stay text" "$odd "'\x1b[31m<i>\x0a\xff"' \
	"$(pprof -top names.pb.gz | awk '/amp;/ { print $NF }') $(pprof -tags names.pb.gz |
		awk '/31m/ { print $NF }')"

rtit profile --format bolt -i throws.data -o throws.pa 2>/dev/null
llvm-bolt-16 "$bin/throws" -aggregate-only -pa -p throws.pa -o throws.fdata >aggregate.log 2>&1
llvm-bolt-16 "$bin/throws" -data throws.fdata -o throws.bolt -reorder-blocks=ext-tsp \
	-reorder-functions=hfsort -split-functions -print-cfg -print-only='.*fib.*' >bolt.log 2>&1
# BOLT has no graph of two start-up functions, so their ways fit nothing.
tap_equal "llvm-bolt: the ways fit the code" "(0.0%)" \
	"$(awk '/traces mismatching/ { print $8 }' aggregate.log)"
tap_equal "llvm-bolt: a function's count" 21891 "$(awk '/^  Exec Count  :/ { print $4; exit }' bolt.log)"
tap_check "llvm-bolt: it moved code" grep -E 'modified layout of [1-9]' bolt.log
tap_equal "the program that BOLT rewrote still runs" "$("$bin/throws")" "$(./throws.bolt)"

cp "$top/selftests/answers/clicks.html" .
browse() {
	seen=$(HOME=$PWD timeout 120 chromium --headless --no-sandbox --disable-gpu \
		--disable-background-networking --disable-component-update --allow-file-access-from-files \
		--window-size=1300,900 --dump-dom clicks.html 2>/dev/null |
		sed -n '/<pre/,/<\/pre>/ { s/<[^>]*>//g; p }')
}
saw() {
	tap_equal "Chromium: $1" "$3" "$(sed -n "s/^$2: //p" <<<"$seen")"
}

rtit profile --format svg -i names.data -o flame.svg
browse
saw "a frame is as wide as its share" "narrower at first" true
saw "pointing at a frame shows its name" details "$(jq -rn --arg name "$odd" '$name | @uri')"
saw "a click zooms, keeps the callers and hides the rest" zoomed "100 100 0"
saw "Reset zoom goes back" reset true
saw "search colours frames, and counts nested ones once" search \
	"$(printf %.2f "$(query names '100 * f("ping").total_instructions / .instructions' \
		--children)")% matched rgb(224, 112, 240)"
saw "no name became an element" "elements from names" 0

# The name of an input is text too.
cp names.data '<b>old<i>.data'
rtit diff --format svg -o flame.svg '<b>old<i>.data' twice.data
browse
saw "differential: pointing at what has gone shows its name" details "$(jq -rn --arg name "$odd" '$name | @uri')"
saw "differential: a click zooms" zoomed "100 100 0"
saw "differential: what has grown is red, and what has gone is blue" colours "red blue"
saw "differential: no name became an element" "elements from names" 0
tap_done

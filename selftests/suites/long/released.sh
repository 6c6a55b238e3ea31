#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Programs that were written against the last release keep working, and what it stored still opens.
. selftests/lib/tap.sh
. selftests/released/lib.sh

commit=eeba5b44cfde62f61b93c86ac5beda1df05b2732

top=$PWD
old=$released/build
new=$top/build

# The stamp is written last, so a build that was cut short is begun again.
build_release() {
	[ ! -e "$released/$commit" ] || return 0
	rm -rf "$released"
	mkdir -p "$released"
	git archive "$commit" | tar -x -C "$released" &&
		env -u MAKEFLAGS make -s -C "$released" build/{rtit,rtitd,librtit.so} &&
		touch "$released/$commit"
}

if [ ! -e "$released/$commit" ] && ! git cat-file -e "$commit^{commit}" 2>/dev/null; then
	tap_skip 'the last release' "the git history does not have $commit"
	tap_done
	exit
fi
tap_check 'the last release builds' build_release
[ "$tap_failed" -eq 0 ] || { tap_done; exit 1; }

work=$(realpath "$(mktemp -d build/released.XXXXXX)")
trap 'rm -rf "$work"' EXIT
cd "$work" || exit

# ---- Options ----

# options PROGRAM [COMMAND]: each name that --help lists, and whether it takes an argument.
options() {
	tap_must "$@" --help | perl -ne '
		next unless /^ {2,6}(?=-)(?:(-[^-\s])(, | [A-Z])?)?(?:(--[\w-]+)(\[?=)?)?/;
		my ($short, $after, $long, $value) = ($1, $2, $3, $4);
		$value ||= "=" if $after =~ /[A-Z]/;
		print "$_$value\n" for grep { $_ } $short, $long' | sort -u
}

# keeps_options PROGRAM [COMMAND]
keeps_options() {
	options "$old/$1" "${@:2}" >old.out
	options "$new/$1" "${@:2}" >new.out
	tap_equal "$* keeps its options" "$(<old.out)" "$(comm -12 old.out new.out)"
}

mapfile -t commands < <(tap_must "$old/rtit" --help | awk '/^  [a-z]+  / { print $1 }')
tap_equal 'the release lists its commands' \
	"$(grep -oP '&\K\w+(?=_command,)' "$released/user/rtit/main.c" | xargs)" "${commands[*]}"
for command in "${commands[@]}"; do
	keeps_options rtit "$command"
done
keeps_options rtitd

# ---- Configuration ----

# both PROGRAM ARG...: leaves old.out and new.out.
both() {
	tap_must "$old/$1" "${@:2}" >old.out 2>/dev/null
	tap_must "$new/$1" "${@:2}" >new.out 2>/dev/null
	tap_must test -s old.out
}

sed -E 's/^# (\[|[a-z-]+ = )/\1/' "$released/user/rtitd/rtitd.conf" >example.conf
# A daemon traces either processes or CPUs, so it takes two files to use every setting.
cat >processes.conf <<END
[daemon]
listen = 9464
snapshot-dir = /run/snapshots
snapshot-quota = 64M
locked-memory = 256M

[capture counted]
pidfile = /run/fib.pid
event = rtit/noretcomp/u
filter = filter fib @ $new/workloads/fib
buffer-size = 256K
per-thread = yes
lossless = yes
totals = yes
stacks = yes
durations = yes
export = yes

[capture watched]
pidfile = /run/service.pid
on = compact_cache
slower-than = handle_request=800ms
on-usdt = service:answered
on-crash = yes
on-demand = yes
count = 5
min-interval = 500ms
END
cat >cpus.conf <<END
[daemon]
snapshot-dir = /run/snapshots

[capture cpu]
cpus = 0
on-demand = yes

[capture group]
cpus = 1
cgroup = released
END

for file in example processes cpus; do
	both rtitd --check -c $file.conf
	tap_check "$file.conf has the same values" extends old.out new.out
	cp old.out $file.json
done
tap_equal 'those files use every released setting' \
	"$(grep -hoP '^\t\{ "\K\w+(?=", SETTING_\w+, SCOPE_(FILE|BOTH))' "$released"/user/rtitd/*.c | sort)" \
	"$(jq -r '.daemon, .captures[] | keys[]' processes.json cpus.json | sort -u)"

tap_nested guest env -C "$top" selftests/vm/run -- selftests/released/guest.sh "$work"

# ---- What it stored ----

same_json() {
	both rtit "$@"
	tap_check "the same values: $*" extends old.out new.out
}

same_text() {
	both rtit "$@"
	tap_check "the same text: $*" diff old.out new.out
}

# The release sometimes had no name for the source of a branch in a library, though it had the code.
same_branches() {
	both rtit "$@"
	tap_check "the same text: $*" diff old.out <(awk '{ getline old <"old.out" }
		old ~ /\[unknown\] \(\[unknown\]\) =>/ { sub(/[^ ]+ \([^ ]+\) =>/, "[unknown] ([unknown]) =>") } 1' new.out)
}

# The release showed a program's stacks above the dynamic linker's, and sometimes had an empty frame
# without a name. These leave such frames out.
linker='^(_start|_dl_start_user|\[unknown\])$'

same_stacks_json() {
	local file

	both rtit "$@"
	for file in old new; do
		jq --arg linker "$linker" --arg also "${also:-^$}" 'del(.functions[].parts) |
			(.. | select(type == "array" and (.[0] | type) == "object")) |= (
				map(select(.name // "" | test($linker) or test($also) | not) | del(.parent)) |
				sort_by(.name, .object, .ts, .dur, .tid, .calls, .self_instructions,
					.total_instructions, .self_time_ns, .total_time_ns)) |
			(.threads[]?.functions |= map(select(.name | test($linker) | not)))' $file.out >$file.json
	done
	tap_check "the same values: $*" extends old.json new.json
}

same_stacks_text() {
	both rtit "$@"
	tap_check "the same text: $*" diff <(sed -E 's/_dl_start_user;_start/_start/; /^ +#.* _dl_start_user/d' old.out |
		sort) <(sort new.out)
}

# The report has since gained sections and inlined frames, and shows neither folders nor, for code
# without a symbol, a bare address.
same_report() {
	local plain='s/^[^|]* \|//; s|[^ ]*/||g; s/^ +#[0-9]+//; s/ +/ /g; s/[^ ]+\+(0x[0-9a-f]+)( ->|$)/\1\2/g; / _dl_start_user/d'

	both rtit catch -i "$1"
	tap_equal "the report of $1 has all its lines" "$(sed -E "$plain; s/( 0x[0-9a-f]+) [^ ]*\.so[^ ]*/\1/g" old.out | sort -u | tee old.lines)" \
		"$(sed -E "$plain" new.out | sort -u | comm -12 - old.lines)"
}

for file in {fib,scenes,kernel,slow,crash}.data; do
	same_json stat --json -i "$file"
	same_json profile --format json -i "$file"
	same_branches script --itrace=cr -i "$file"
	# It also put the kernel's frames after a context switch under the wrong callers.
	[ "$file" != kernel.data ] || continue
	# It left the call that fired out of the durations.
	also='^handle_request$' same_stacks_json profile --format json -g --durations -i "$file"
	same_stacks_text profile --format folded -i "$file"
done
same_stacks_json profile --format json --sort thread -i scenes.data
both rtit profile --format json --sort line --inline -i scenes.data
tap_check 'the same lines, with their paths normalised' \
	extends <(sed -E 's|/[a-z0-9_]+/\.\./|/|g' old.out) new.out
same_json timeline --format json --function main -i scenes.data
same_text dump -i fib.data
for options in '' -g '--sort line'; do
	# shellcheck disable=SC2086 # several words
	tap_must "$old/rtit" profile --format json $options -i scenes.data -o released.json
	tap_equal "diff reads the released JSON of profile $options" "true 0 0" \
		"$(tap_must "$new/rtit" diff --json --fail-above 0% ${options:+--sort "$(sed 's/-g/stack/; s/.* //' <<<"$options")"} \
			released.json scenes.data | jq -r '"\(.exact) \(.change.instructions) \(
				[.functions[], .lines[]?, .stacks[]? | select(.change.instructions != 0)] | length)"')"
done
same_report slow.data
tap_check 'that answer names the slow function' grep -E '% .* wait_for_disk$' new.out
same_report crash.data
tap_check 'that answer names the smashed return' grep -E 'return +copy_name.* 0x4141414141' new.out

# ---- The library ----

tap_check 'the released example builds against the released library' \
	cc -o busiest "$released/user/examples/busiest.c" -I"$released/user/include" -L"$old" -lrtit
tap_check 'and can be given the new one' grep -F "=> $new/librtit.so" <(LD_LIBRARY_PATH=$new ldd busiest)
for file in {fib,scenes,slow}.data; do
	tap_equal "it prints the same of $file" "$(LD_LIBRARY_PATH=$old tap_must ./busiest "$file")" \
		"$(LD_LIBRARY_PATH=$new tap_must ./busiest "$file")"
done

# exports DIR: each function with its version.
exports() {
	tap_must nm -D --defined-only "$1/librtit.so" | awk '{ print $3 }' | sort
}
tap_equal 'the library keeps its symbols' "$(exports "$old")" \
	"$(comm -12 <(exports "$old") <(exports "$new"))"
tap_done

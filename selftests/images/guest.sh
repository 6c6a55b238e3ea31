#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# How rtit finds code and names, end to end. Run as root from the top of the tree, on a processor
# with PT.
set -u
. selftests/lib/tap.sh

workloads=$PWD/build/workloads
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work" || exit
export HOME=$work DEBUGINFOD_URLS=

# profile SOURCE...: leave the result in profile.json, and CMD's output in out.
profile() {
	rm -f profile.json
	tap_must rtit profile --format json -o profile.json "$@" >out
}

# calls NAME...: errors and gaps, then the calls of each function.
calls() {
	jq -r '[.errors, .gaps] + [$ARGS.positional[] as $name |
		[.functions[] | select(.name == $name).calls] | add // 0] | join(" ")' \
		profile.json --args "$@"
}

problems() {
	jq -r '.problems[] | "\(.object): \(.message)"' profile.json
}

# says NAME REGEX TEXT
says() {
	[[ $3 =~ $2 ]] || tap_note <<<"$3"
	tap_check "$1" grep -Eq "$2" <<<"$3"
}

# live_and_stored NAME EXPECTED 'FUNCTION...' CMD...
live_and_stored() {
	local functions

	read -ra functions <<<"$3"
	profile -- "${@:4}"
	tap_equal "$1, live" "$2" "$(calls "${functions[@]}")"
	tap_must rtit record -o perf.data -- "${@:4}" >/dev/null 2>&1
	profile -i perf.data
	tap_equal "$1, stored" "$2" "$(calls "${functions[@]}")"
}

libraries() {
	local alpha=$workloads/alpha.so beta=$workloads/beta.so
	local swap=("$workloads/loader" "$alpha" 100 "$beta" 200 "$alpha" 11)

	tap_equal 'the libraries load at one address' 1 "$("${swap[@]}" | sort -u | wc -l)"
	live_and_stored 'dlopen and dlclose' '0 0 111 200' 'alpha beta' "${swap[@]}"
	live_and_stored 'fork and exec' '0 0 12 9 3' 'alpha beta entry' \
		"$workloads/loader" "$alpha" 5 fork 7 "$beta" 9
}

jit() {
	local clock

	for clock in monotonic tsc; do
		live_and_stored "jitdump with the $clock clock" '0 0 100 250' \
			'jitted_first jitted_second' "$workloads/jit" "$clock"
	done
	tap_equal 'instructions of JIT code' '400 1500' \
		"$(jq -r '[.functions[] | select(.name | startswith("jitted_")).self_instructions] |
			sort | join(" ")' profile.json)"
	tap_equal 'lines of JIT code' 'script.toy:1 script.toy:2' \
		"$(tap_must rtit script -i perf.data --itrace=b -F ip,srcline |
			grep -o 'script\.toy:[0-9]*' | sort -u | xargs)"

	# shellcheck disable=SC2094 # the first "map" is a mode
	tap_must rtit record -o perf.data -- "$workloads/jit" map >map 2>/dev/null
	# Its returns are compressed, so the flow stays lost after the first call. Hops need no flow.
	tap_equal 'a perf map names the call into its code' 1 \
		"$(tap_must rtit script -i perf.data --itrace=c -F addr,sym 2>/dev/null | grep -c jitted_first)"
	tap_equal 'and in hop mode, every entry' 100 \
		"$(tap_must rtit script -i perf.data --itrace=qi -F ip,sym 2>/dev/null | grep -c jitted_first)"
	profile -i perf.data
	says 'code with only a perf map is reported' 'perf-[0-9]+.map: .*jitdump' "$(problems)"
	rm -f "$(<map)"
}

# The container has a /tmp of its own, and its program is at a path where the host has another.
container() {
	local enter=(unshare --mount --pid --fork --mount-proc bash -ec)
	local furnish="mount -t tmpfs none inside; cp $workloads/{fib,jit} inside"

	mkdir inside
	cp "$workloads/loader" inside/fib
	profile -- "${enter[@]}" "$furnish; inside/fib 15; inside/jit tsc inside; sleep 0.5"
	tap_equal 'programs in a container' '0 0 1973 100 250' \
		"$(calls fib jitted_first jitted_second)"
}

files() {
	local root=root$work

	cp "$workloads/fib" prog
	tap_must rtit record -N -o perf.data -- ./prog 15 >/dev/null 2>&1
	mkdir -p "$root"
	mv prog "$root/prog"
	cp "$workloads/loader" prog
	profile -i perf.data
	says 'a rebuilt program is reported' "$work/prog: .*build ID.*--symfs" "$(problems)"
	says 'its code is not used' '^[1-9][0-9]* 0 0 0$' "$(calls fib main)"
	profile -i perf.data --symfs root
	tap_equal '--symfs finds the traced one' '0 0 1973' "$(calls fib)"
	profile -i perf.data --symfs "$root"
	tap_equal 'and one that lies directly in its directory' '0 0 1973' "$(calls fib)"

	objcopy --only-keep-debug "$root/prog" prog.debug
	objcopy --strip-all --add-gnu-debuglink=prog.debug "$root/prog" prog
	profile -- ./prog 15
	tap_equal 'a separate debug file gives the names' '0 0 1973' "$(calls fib)"
	rm prog.debug
	profile -- ./prog 15
	tap_equal 'without it, the code still decodes' '0 0 0' "$(calls fib)"

	cp "$workloads/fib" doomed
	mkfifo gate
	./doomed 15 gate >/dev/null &
	exec 3>gate
	rm doomed
	profile -p $! -- sh -c "echo >&3; tail --pid=$! -s 0.1 -f /dev/null"
	exec 3>&-
	tap_equal 'a deleted program' '0 0 1973' "$(calls fib)"
}

# Setting schedstats flips a static key, which patches the scheduler while it is being traced.
kernel() {
	local key=/proc/sys/kernel/sched_schedstats saved trace

	saved=$(<$key)
	trace=(-e rtit//uk -m 32M -- sh -c "echo 1 >$key; sleep 0.01; echo 0 >$key; sleep 0.01")
	echo 0 >$key
	profile "${trace[@]}"
	tap_equal 'kernel code and text pokes, live' '0 0 2' "$(calls sysctl_schedstats)"
	tap_must rtit record -o kernel.data "${trace[@]}" 2>/dev/null
	echo "$saved" >$key
	profile -i kernel.data
	tap_equal 'kernel code and text pokes, stored' '0 0 2' "$(calls sysctl_schedstats)"
	tap_must rtit archive -i kernel.data -o kernel.rtit 2>/dev/null
	profile -i kernel.rtit
	tap_equal 'and archived' '0 0 2' "$(calls sysctl_schedstats)"
	tap_equal 'perf reads the saved kernel' 2 \
		"$(perf script -i kernel.data --itrace=c -F addr,sym | grep -cw sysctl_schedstats)"
}

[ $# -gt 0 ] || set -- libraries jit container files kernel
for part; do
	"$part"
done
tap_done

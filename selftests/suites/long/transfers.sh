#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Stacks across musl's longjmp, OCaml's exceptions, goroutines and the kernel's retpolines.
make -s build/cases/{jumps-musl,exceptions,exceptions-g,goroutines} || exit
. selftests/answers/lib.sh
. "$top/selftests/cases/lib.sh"

# impossible NAME PROGRAM [REGEX]: callers and callees that cannot be. REGEX matches signal handlers.
impossible() {
	echo none
	awk -v handlers="${3:-^$}" -f "$top/selftests/cases/impossible.awk" \
		<(tap_must objdump -d --no-show-raw-insn "$2") <(folded "$1")
}

# Debian's own copy has no symbols.
gofmt=$PWD/gofmt
tap_check "build gofmt" env GOCACHE="$top/build/go-cache" go build -o "$gofmt" cmd/gofmt
record --timeout 600 <<END
jumps-musl -- $cases/jumps-musl
exceptions -- $cases/exceptions
exceptions-g -- $cases/exceptions-g
goroutines -- env GOMAXPROCS=1 $cases/goroutines
gofmt -- $gofmt -l $(go env GOROOT)/src/go/printer/ $(go env GOROOT)/src/sort/ >/dev/null 2>&1 || :
END

check_jumps jumps-musl
tap_check "musl: main has 99% of the instructions" test "$(share jumps-musl main)" -ge 990

for name in exceptions exceptions-g; do
	tap_equal "$name: a handler's calls stand on its function" "loop;after
search;missing" "$(folded $name | sed -E 's/camlExceptions__//g; s/_[0-9]+([; ])/\1/g' |
		sed -nE 's/.*;entry;(.*(after|missing)) [0-9]+$/\1/p' | sort -u)"
	tap_equal "$name: inner has only its own instructions, and those of raising" true \
		"$(query $name '.exact and (.functions[] | select(.name | test("__inner_")) |
			.calls == 200 and .total_instructions <= 200 * 20)' --children)"
	tap_equal "$name: no impossible stack" none "$(impossible $name "$cases/$name")"
done

tap_equal "a goroutine that blocks does not get the work of the next" "true true" \
	"$(for name in idle wait; do [ "$(share goroutines main.$name)" -lt 10 ] && echo true; done | xargs)"
tap_equal "each goroutine has its own stack, from its entry function" \
	"main.main.func1;main.work
runtime.main;main.main;main.recovered" \
	"$(folded goroutines | sed -nE 's/^[^;]*;(.*main\.(work|recovered)) [0-9]+$/\1/p')"
signals='sigtramp|sigreturn|asyncPreempt|sigpanic'
tap_equal "goroutines: no impossible stack" none "$(impossible goroutines "$cases/goroutines" $signals)"
tap_equal "gofmt decodes" "[0,0]" "$(query gofmt '[.errors, .gaps]')"
tap_equal "gofmt: no impossible stack" none "$(impossible gofmt "$gofmt" $signals)"
tap_equal "gofmt: no stack goes on above a switch to another" 0 \
	"$(folded gofmt | grep -vE "$signals" | grep -cE ';gogo;|;.*;runtime\.mcall[^;]*;|;.*;runtime\.morestack\.[^;]*;')"

# With retbleed=stuff, 6.12 does not boot under QEMU.
for machine in {6.1,6.12}" mitigations="{off,auto} "6.1 mitigations=auto retbleed=stuff"; do
	read -r kernel mitigations <<<"$machine"
	record --kernel "$kernel" --append "$mitigations" <<<"zero -e rtit//uk -- dd if=/dev/zero of=/dev/null bs=1 count=1000"
	tap_equal "$machine: 1,000 reads are 1,000 calls of read_zero" "[1000,0]" \
		"$(query zero '[f("read_zero").calls, .errors]')"
	tap_equal "$machine: all of them from vfs_read" "ksys_read;vfs_read;read_zero" \
		"$(folded zero | sed -nE 's/^dd;.*;__libc_start_call_main;.*;(ksys_read;.*read_zero) [0-9]+$/\1/p; t; /read_zero [0-9]+$/p' | sort -u)"
	tap_equal "$machine: no function is called by a thunk" 0 \
		"$(folded zero | grep -vE 'thunk[^;]*;(asm_|[^;]*thunk)' | grep -cE '_thunk[^;]*;')"
	rm -rf zero.data
done
tap_done

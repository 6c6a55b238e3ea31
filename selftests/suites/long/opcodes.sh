#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The size of every instruction of the newer opcode maps, against a binutils that is newer than
# Debian's Zydis. That comes from conda-forge, unless $NEW_OBJDUMP names one.
. selftests/lib/tap.sh
. selftests/lib/conda.sh

objdump=${NEW_OBJDUMP:-$PWD/build/binutils/bin/x86_64-conda-linux-gnu-objdump}
if [ ! -x "$objdump" ] && ! conda_install "$PWD/build/binutils" 'binutils_impl_linux-64>=2.44'; then
	tap_done
	exit
fi
tap_check "build" make -s build/cases/opcodes
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Prints each disagreement about an instruction that objdump knows, and then how many it knows.
# objdump also accepts some encodings that Intel's manual does not have, and those are left out.
compare() {
	awk -F '\t' '
		/>:$/ { split($0, ours, /[_>]/); first = 1; next }
		!first { next }
		{ first = 0 }
		/bad|^[^\t]*\t[^\t]*\t([.{]?(byte|rex2[^ ]*|cs|data16|repn?z) ?)+(0x..)? *$/ { next }
		$2 ~ /^.. d5 1. (4.|d6)/ || $3 ~ /%\?/ { next } # REX2 is not allowed there
		$3 ~ /%(cr[15-79]|cr1[0-9]|db([89]|1[0-9]))|,%cs$/ { next } # no such move exists
		$2 ~ /^.. d5 9. (78|a6|a7)/ { next } # REX2 with the instructions of AMD and VIA
		$2 ~ /^(c5|c4 ..) .[^8c] 77/ { next } # VZEROUPPER with a prefix
		$2 ~ /^c4 (e5 .. f6|e7 .. f9)/ { next } # an opcode of map 7 in map 5, or the reverse
		{
			size = split($2, bytes, " ")
			branch = $3 ~ /(^| )(l?(call|jmp|ret)[a-z]*|iret.?|int[13o]?|sys(call|ret.?))( |$)/
			if (ours[2] != size || (ours[3] && ours[3] != size) || ours[4] != branch)
				print "rtit has", ours[2], ours[3], ours[4], "for", $2, $3
			known++
		}
		END { print known + 0 }'
}

for bits in 64 32; do
	tap_must build/cases/opcodes $bits | as --$bits -o "$work/all.o"
	tap_must "$objdump" -d --insn-width=15 "$work/all.o" | compare >"$work/result"
	known=$(tail -n 1 "$work/result")
	tap_check "$bits-bit code: objdump knows $known of the forms" test "$known" -gt 30000
	tap_equal "$bits-bit code: the sizes and the branches agree" "$known" "$(head -n 20 "$work/result")"
done
tap_done

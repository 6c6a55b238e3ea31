#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# elf-seeds.sh DIR: small stripped libraries with unwind entries, MiniDebugInfo and a table of Go's.
set -eu

cd "$1"
cat >seed.s <<'END'
	.text
	.irp name, first, second
\name:	.cfi_startproc
	nop; nop; nop; ret
	.cfi_endproc
	.type \name, @function
	.size \name, 4
	.endr

	.section .gopclntab, "aw"
table:	.long 0xfffffff1
	.byte 0, 0, 1, WORD
	.dc.a 2, 1, first, names - table, units - table, files - table, values - table, list - table
names:	.asciz "main.first", "main.second"
units:	.long 0
files:	.asciz "main.go"
values:	.byte 0, 2, 4, 0, 22, 2, 1, 2, 0
list:	.long 0, one - list, 4, two - list, 8
one:	.long 0, 0, 0, 0, 0, 1, 4, 0, 0
two:	.long 4, 11, 0, 0, 0, 1, 4, 0, 0
END
for bits in 32 64; do
	gcc -m$bits -shared -nostdlib -Wa,--defsym,WORD=$((bits / 8)) \
		-Wl,-z,noseparate-code,-z,norelro,-z,noexecstack -o full seed.s
	objcopy -S full go-$bits
	objcopy -S -R .gopclntab full bare-$bits
	objcopy --only-keep-debug full mini
	xz --check=none mini
	objcopy --add-section .gnu_debugdata=mini.xz bare-$bits mini-$bits
	rm full mini.xz
done
rm seed.s

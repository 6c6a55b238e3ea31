#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# gdb-seeds.sh DIR: each kind of packet, alone and in a small core dump.
set -eu

python3 - "$1" <<'END'
import struct, sys

packets = [b"$%s#00" % packet for packet in b"""
    qSupported ? qC qAttached Hgp1.2 g Hc-1 Hgp1.3 g Hg1 g Tp1.1 c m5000,10 mfffffffffffffff0,8 Z0,1000,1 X0,0: D
    qXfer:threads:read::0,20 qXfer:threads:read::20,fff qXfer:auxv:read::0,fff qXfer:btrace:read:all:0,fff
    qXfer:libraries-svr4:read::0,fff qXfer:btrace-conf:read::0,fff""".split()]

def note(kind, data):
    return struct.pack("<III8s", 5, len(data), kind, b"CORE") + data

def status(tid):
    return note(1, struct.pack("<32xI76x128xQ88x", tid, 0x3000))

notes = status(1) + note(2, bytes(512)) + note(6, struct.pack("<QQ", 9, 0)) + status(3)
core = struct.pack("<16sHHIQQQIHHH6x", b"\x7fELF\2\1\1", 4, 62, 1, 0, 64, 0, 0, 64, 56, 2)
core += struct.pack("<IIQQQQQQ", 4, 0, 176, 0, 0, len(notes), 0, 4)
core += struct.pack("<IIQQQQQQ", 1, 0, 0, 0x5000, 0, 64, 64, 1) + notes
for number, seed in enumerate(packets + [core + b"".join(packets) + bytes(n) for n in range(3)]):
    open(f"{sys.argv[1]}/{number}", "wb").write(seed)
END

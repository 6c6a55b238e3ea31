#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# archive-seeds.sh DIR: archives that are written here from the manual's description.
set -eu

python3 - "$1" <<'END'
import struct, subprocess, sys

def pack(data):
    return subprocess.run(["zstd", "--no-check"], input=data, stdout=subprocess.PIPE, check=True).stdout

def member(kind, key):
    data = bytes(range(40)) * (1 + 3000 * key)
    packed = pack(data)
    return struct.pack("<IIQHBB20s", 0x184D2A5E, 32 + len(packed), len(data), 0, kind, key > 0, bytes([key])) + packed

data = b"PERFILE2" + struct.pack("<Q", 16)
header = struct.pack("<II8sIIqQ", 0x184D2A5E, 32, b"RTITARCH", 1, 0, 1, len(data))
members = [member(kind, key) for key in range(3) for kind in range(1, 5)]
for count in 0, 1, 4, 12:
    open(f"{sys.argv[1]}/{count}", "wb").write(header + b"".join(members[:count]) + pack(data))
END

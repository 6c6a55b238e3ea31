#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# record.sh BUILD: in the guest, make the recordings of the archive suite in the current directory.
# Their programs and JIT files are gone with the guest.
set -eu

here=$PWD workloads=$1/workloads
export PERF_BUILDID_DIR=$here/cache

mkdir /dev/shm/gone
cd /dev/shm/gone
cp "$workloads"/{fib,jit} "$here"/{stripped,stripped.debug} .
cp "$here/plain" $'odd \e[31m<name>'
cp "$here/plain" overwritten
rtit record -o "$here/fib.data" -- sh -c './fib 15; sleep 0.3; rm fib'
rtit record -o "$here/plain.data" -- $'./odd \e[31m<name>' 15
rtit record -o "$here/uncached.data" --no-buildid-cache -- $'./odd \e[31m<name>' 15
rtit record -o "$here/overwritten.data" -- sh -c './overwritten 15; sleep 0.3; cat jit >overwritten' 2>"$here/overwritten.errors"
rtit record -o "$here/stripped.data" -- ./stripped 15
rtit record -o "$here/jit.data" -- ./jit tsc
rtit record -o "$here/map.data" -- ./jit map
cp "$workloads/fib" "$here/patched" .
rtit record -o "$here/patched.data" -- ./patched 15
mkdir -p perfs
perf --buildid-dir perfs buildid-cache --add ./fib
stat -c %y fib >"$here/times"
PERF_BUILDID_DIR=perfs rtit record -o perfs.data -- ./fib 1
stat -c %y fib >>"$here/times"
HOME=/proc PERF_BUILDID_DIR='' rtit record -o "$here/homeless.data" -- ./jit tsc 2>"$here/homeless.errors"

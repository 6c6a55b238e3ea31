#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# record.sh BUILD: in the guest, make the recordings of the debug suite in the current directory.
set -u

cases=$1/cases crash=$1/workloads/crash here=$PWD
export PERF_BUILDID_DIR=$here/cache
[ ! -d /usr/lib/debug ] || mount -t tmpfs none /usr/lib/debug

# catch NAME CMD...
catch() {
	rtit catch --on-crash -o "$here/$1.data" -- "${@:2}" >"$here/$1.answer" || true
}

# dump NAME CMD...
dump() {
	(ulimit -c unlimited && catch "$@") && mv core* "$here/$1.core" || exit
}

# The kernel writes no core dump to the host's file system.
mkdir /dev/shm/gone && cd /dev/shm/gone && cp "$cases/use-after-free" . || exit
dump freed ./use-after-free
dump handlers "$cases/handlers"
dump null "$crash" call
catch handlers-32 "$cases/handlers-32"
catch smash "$crash" smash
catch decoy "$crash" smash-into-code
cd "$here" || exit
rtit record -o fib.data -- "$1/workloads/fib" 3 &&
	rtit record -o reload.data -- "$cases/plugins" reload "$cases"/lib{a,b}.so

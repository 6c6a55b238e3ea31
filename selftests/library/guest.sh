#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# guest.sh DIR: librtit's captures. Leaves recordings in DIR.
out=$(realpath "$1")
capture=$PWD/build/library/capture
throw=$PWD/build/workloads/throw
spray=$PWD/build/workloads/spray
# shellcheck source=selftests/record/lib.sh
. selftests/record/lib.sh

# Of enum rtit_capture_flags.
on_exec=2
per_thread=4
lossless=8
snapshot=16
no_backlog=32

# traces NAME EXPECTED N SETTING...: fib(N) makes 177 calls for 10, and 21,891 for 20.
traces() {
	tap_equal "$1" "$2" "$(tap_must "$capture" "${@:4}" -- "$fib" "$3" 2>errors)"
}

traces 'a process from its exec on' '177 0 1' 10 flags=$on_exec aux_size=1048576
traces 'losslessly, through a small ring' '21891 0 1' 20 event=/noretcomp/u aux_size=32768 \
	flags=$((on_exec | lossless | no_backlog))
tap_check 'without that, the loss is an event' grep -Ex '[0-9]+ [1-9][0-9]* 0' \
	<("$capture" event=/noretcomp,lossless=0/u aux_size=8192 flags=$((on_exec | no_backlog)) \
		-- "$fib" 20 2>errors)
tap_check 'whose remedy names fields' grep -F 'raise rtit_capture.backlog or aux_size' errors
tap_fails 'a bad filter is named as a field' 1 "cannot make sense of rtit_capture.filter 'main'" \
	"$capture" filter=main -- "$fib" 1
if [ -n "${RTIT_LONG:-}" ]; then
	traces 'a running process, with a buffer for its thread' '177 0 1' 10 flags=$per_thread
	traces 'a filter shows only the call from main' '1 0 1' 10 "filter=filter main @ $fib" flags=$on_exec
	traces 'a snapshot' '177 0 1' 10 flags=$((on_exec | snapshot))
	tap_check 'all CPUs, until it is stopped' grep '^177 0 ' <("$capture" cpus=all -- "$fib" 10)
	tap_fails 'a small ring cannot be lossless' 1 'RTIT_CAPTURE_LOSSLESS.*raise rtit_capture.aux_size' \
		"$capture" flags=$lossless aux_size=8192 -- "$fib" 1
	record throw.data -N -- "$throw"
	record threads.data -N -- "$spray" 4 200
fi

cp "$fib" "$out/fib"
record fib.data -N -m 1M --per-thread -- "$out/fib" 10
record filtered.perf -N -m 1M --per-thread --filter "filter fib @ $out/fib" -- "$out/fib" 10
cp ./*.data filtered.perf "$out"
tap_done

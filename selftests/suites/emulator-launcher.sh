#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# selftests/vm/run keeps its contract.
# shellcheck disable=SC2016 # the guest expands them

# shellcheck source=selftests/vm/tests/checks.sh
. selftests/vm/tests/checks.sh

run=$tree/selftests/vm/run
echo beside >host-file
mkdir 'a dir,with comma'
cd 'a dir,with comma' || exit
head -c 300000 /dev/urandom >bytes

status=0
RTIT_PASSED='a b' PRIVATE=1 vm --smp 2 --truth truth --console console -- bash -c '
	cat bytes
	printf "[%s]" "$@" >/dev/stderr
	{
		id -u; pwd; nproc; echo "$RTIT_PASSED${PRIVATE:-}"; cat ../host-file
		command -v vm-truth; stat -f -c %T /run /dev/shm
	} >facts
	touch ../written "$RTIT_VM_TREE/written" /etc/written 2>/dev/null
	echo "<4>a message" >/dev/kmsg
	sleep 100 &
	exit 7' guest 'two words' '' '$x' -- >out 2>err || status=$?
expect 'the exit status passes through, although a child lives on' 7 "$status"
tap_check 'standard output passes through, and nothing else' cmp bytes out
expect 'arguments and standard error pass through, and nothing else' '[two words][][$x][--]' "$(<err)"
expect 'root runs it in the working directory, with RTIT_ variables and the files of the host' \
	"$(printf '%s\n' 0 "$(pwd -P)" 2 'a b' beside "$(realpath "$tree")/build/vm/bin/vm-truth" tmpfs tmpfs)" "$(<facts)"
tap_check 'no other directory of the host is written' \
	test ! -e ../written -a ! -e "$tree/written" -a ! -e /etc/written
expect '--truth is 0 where nothing was traced' 0 "$(jq .instructions truth)"
tap_check '--console keeps the messages of the kernel' grep -q 'a message' console

expect 'output to one place keeps its order, and a signal is a status' '1 2 3 137' \
	"$({ vm -- sh -c 'echo 1; echo 2 >&2; echo 3; kill -9 $$' 2>&1; echo $?; } | xargs)"
tap_fails 'a missing command' 127 'no-such-command: No such file' vm -- no-such-command
echo kept >truth
tap_fails 'a kernel warning fails the run' 125 'WARNING: CPU.*reported an error' \
	vm --truth truth -- sh -c 'echo "<4>WARNING: CPU: 0 PID: 1 at a test" >/dev/kmsg'
expect 'a failed run leaves --truth alone' kept "$(<truth)"
if [ -n "${RTIT_LONG:-}" ]; then
	tap_fails 'a panic fails the run' 125 'Kernel panic' vm -- sh -c 'echo c >/proc/sysrq-trigger'
	tap_fails 'a guest that powers off fails the run' 125 'stopped before the command finished' \
		vm -- sh -c 'echo b >/proc/sysrq-trigger'
	tap_fails 'a time-out fails the run' 125 'timed out after 2 s' vm --timeout 2 -- sleep 100
	expect 'nopt has no PT' '0 1' "$(cpu=nopt vm --smp 1 -- sh -c 'grep -c intel_pt /proc/cpuinfo; nproc' | xargs)"
fi

tap_fails 'no command' 2 usage "$run" --smp 1
tap_fails 'an unknown option' 2 'unrecognized option' "$run" --bogus -- true
tap_fails 'an unknown profile' 2 'takes broadwell, .* not .pentium' "$run" --cpu pentium -- true
tap_fails 'an unknown kernel' 2 'there is no .*5.4/vmlinuz' "$run" --kernel 5.4 -- true
tap_fails 'no CPUs' 2 'from 1 to 64' "$run" --smp 0 -- true
tap_fails 'an unknown fault' 2 'a list such as' "$run" --fault fire=1 -- true
tap_fails 'a file that cannot be written' 125 'cannot write no/truth' vm --truth no/truth -- true
tap_fails 'vm-truth outside the guest' 1 'not the emulated processor' "$tree/build/vm/bin/vm-truth"

mkdir -p unbuilt/selftests
cp -r "$tree/selftests/vm" unbuilt/selftests/
tap_fails 'what is missing is named with its target' 125 "run 'make kernels'" unbuilt/selftests/vm/run -- true
tap_done

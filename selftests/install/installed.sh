#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# installed.sh packages|clone WORK KERNEL: in the guest, install rtit and the module that DKMS has
# built on the host, and use them. What changes under /etc, /usr and /var stays in memory.
. selftests/lib/tap.sh

[ -n "${RTIT_VM_CPU:-}" ] || { echo "installed.sh: this is only for the guest" >&2 && exit 2; }
origin=$1 work=$2 kernel=$3 tree=$PWD
for folder in etc usr var; do
	mkdir -p /run/layers/$folder/{upper,work}
	mount -t overlay -o "lowerdir=/$folder,upperdir=/run/layers/$folder/upper" \
		-o "workdir=/run/layers/$folder/work" overlay /$folder || exit
done
# The guest can read only what the host's user can, and adding a group would open these.
rm -f /etc/{shadow,gshadow,.pwd.lock}
PATH=/usr/sbin:/usr/bin
fib=$tree/build/workloads/fib
cd /run || exit

if [ "$origin" = packages ]; then
	top=/usr unit=/lib/systemd/system/rtitd.service
	# dpkg would spend minutes on the lists of the host's files. That of base-files keeps /etc.
	mkdir -p /run/dpkg/{info,updates,triggers}
	cp /var/lib/dpkg/status /run/dpkg && cp /var/lib/dpkg/info/{format,base-files.list} /run/dpkg/info
	mount --bind /run/dpkg /var/lib/dpkg
	tap_check 'dpkg installs them' dpkg --no-triggers -i "$tree"/build/deb/*.deb
	tap_check 'there is a group for the daemon' getent group rtit
	tap_check 'its unit is enabled' test -e /etc/systemd/system/multi-user.target.wants/rtitd.service
else
	top=$work/prefix unit=$work/prefix/lib/systemd/system/rtitd.service
	PATH=$top/bin:$top/sbin:$PATH
	tap_check 'systemd-sysusers takes the group' systemd-sysusers "$top/lib/sysusers.d/rtit.conf"
	tap_check 'DKMS takes the source' dkms add "$top"/src/rtit-*
fi
release=$(rtit --version)
tap_equal 'DKMS knows it' "${release/ //}: added" "$(dkms status rtit)"

# A compiler would take many minutes here.
cp -r "$work/$origin/tree/${release/ //}/$(uname -r)" "/var/lib/dkms/${release/ //}" || exit
mkdir -p "/lib/modules/$(uname -r)"
ln -s "$(realpath "$tree/build/kernels/$kernel/headers")" "/lib/modules/$(uname -r)/build"
tap_check 'the doctor asks for dkms install' grep "sudo dkms install ${release/ //}" <(rtit doctor)
tap_check 'dkms install' dkms install "${release/ //}"
tap_check 'the doctor asks for modprobe' grep 'sudo modprobe rtit' <(rtit doctor)
tap_check 'modprobe rtit' modprobe rtit
tap_check 'the doctor is content' grep -Pqz '(?s)as the PMU rtit.*can trace' <(rtit doctor)

calls() {
	rtit profile --format json "$@" 2>/dev/null | jq '.functions[] | select(.name == "fib").calls'
}
tap_equal 'fib(20) makes 21,891 calls' 21891 "$(calls -- "$fib" 20)"
tap_check 'rtit record' rtit record -o "$work/perf.data" -- "$fib" 20

# The guest's first process is not systemd, so the unit runs under a manager for the user root. It
# applies the same restrictions, and these variables give it the system's folders.
export XDG_RUNTIME_DIR=/run XDG_CONFIG_HOME=/var/lib XDG_STATE_HOME=/var/lib
mkdir -p /run/units /run/systemd/system
printf '[Unit]\nDescription=Nothing\n' >/run/units/basic.target
ln -s "$unit" /run/units
SYSTEMD_UNIT_PATH=/run/units SYSTEMD_GENERATOR_PATH=/none SYSTEMD_ENVIRONMENT_GENERATOR_PATH=/none \
	/lib/systemd/systemd --user --unit basic.target --log-target console &
manager=$!
timeout 60 bash -c 'until [ -S /run/systemd/private ]; do sleep 0.2; done'
tap_check 'systemd starts the daemon' systemctl --user start rtitd
daemon=$(systemctl --user show --value -p MainPID rtitd)
tap_equal 'with a filter on its system calls, and a read-only /var' '2 ro' \
	"$(awk '$1 == "Seccomp:" { print $2 }' "/proc/$daemon/status") $(
		findmnt -N "$daemon" -no VFS-OPTIONS /var | cut -d, -f1)"
id=$(rtit start -- "$fib" 20 2>/dev/null)
for _ in {1..20}; do
	counted=$(calls --capture "$id")
	[ "$counted" != 21891 ] || break
	sleep 0.5
done
tap_equal 'there it counts as many calls' 21891 "$counted"
# The tree may be in a folder that only its owner can enter.
cp "$tree/build/workloads/service" /dev/shm
exec {ready}< <(exec setpriv --reuid 65534 --regid 65534 --clear-groups /dev/shm/service forever)
service=$!
read -rt 30 -u "$ready"
rtit start --on handle_request --count 1 -p "$service" >/dev/null
timeout 30 bash -c 'until compgen -G "/var/lib/rtit/snapshots/*"; do sleep 0.2; done' >/dev/null
kill "$service"
tap_check "and stores the snapshot of a trigger in another user's process" grep -w handle_request \
	<(rtit catch -i /var/lib/rtit/snapshots/*)
tap_check 'systemd reloads it' systemctl --user reload rtitd
systemctl --user stop rtitd
tap_equal 'and stops it' success "$(systemctl --user show --value -p Result rtitd)"
kill -KILL "$manager" && wait "$manager" 2>/dev/null
rm -r /run/systemd /var/lib/rtit
# Not a test of filters: those of Linux 6.1 match no file on an overlay.
tap_check 'a kselftest passes' grep -x '# PASSED: 1 / 1 tests passed.' \
	<("$top/libexec/rtit/kselftest/rtit/trace_test" -t threads_inherit 2>&1)

if [ "$origin" = packages ]; then
	rmmod rtit
	tap_check 'dpkg purges them' dpkg --no-triggers -P rtit{,d,-dkms,-tests} librtit{0,-dev}
	tap_equal 'which leaves no file' none \
		"$(find /run/layers/*/upper /lib/modules -path '*rtit*' ! -type d | grep . || echo none)"
fi
tap_done

#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# install.sh [packages|clone]: the packages, and an install from a clone of HEAD, each in the guest
# of one kernel, with the module that DKMS has built for it. Nothing is installed into this machine.
. selftests/lib/tap.sh

unset MAKEFLAGS PREFIX DESTDIR LIBDIR SYSCONFDIR
PATH=$PATH:/usr/sbin
work=$PWD/build/install-test
release=$(build/rtit --version)
release=${release#rtit }
rm -rf "$work"
mkdir -p "$work"

# hiding PATHS CMD...: run CMD where the folders and files of PATHS, a list with colons, are empty.
hiding() {
	# shellcheck disable=SC2016 # the inner shell expands these
	unshare --map-root-user --mount bash -ec 'IFS=:
		for path in $0; do
			[ ! -d "$path" ] || mount -t tmpfs none "$path"
			[ ! -f "$path" ] || mount --bind /dev/null "$path"
		done
		exec "$@"' "$@"
}

# dkms_build SOURCE KERNEL DIR. Whatever its tree, DKMS would leave a signing key in /var/lib/dkms.
dkms_build() {
	local folders=(--dkmstree "$3/tree" --sourcetree "$3/source" --installtree "$3/modules")
	local version

	version=$(basename "$(readlink "build/kernels/$2/modules")")
	mkdir -p "$3"/{tree,source,modules}
	hiding /var/lib/dkms dkms build "$1" "${folders[@]}" -k "$version" \
		--kernelsourcedir "$(realpath "build/kernels/$2/headers")" &&
		modinfo -F vermagic "$3/tree/rtit/$release/$version"/*/module/rtit.ko* | grep -F "$version"
}

# try ORIGIN SOURCE KERNEL
try() {
	tap_check "$1: DKMS builds for $3" dkms_build "$2" "$3" "$work/$1"
	tap_nested "$1" selftests/vm/run --kernel "$3" --driver none -- \
		selftests/install/installed.sh "$1" "$work" "$3"
}

packages() {
	tap_check 'make deb' make -s deb
	tap_check 'lintian has no complaint' lintian --fail-on error,warning build/deb/*.changes
	dpkg-deb -x build/deb/rtit_*.deb "$work/rtit"
	tap_check 'the package has the whole manual' \
		diff -rq -x changelog.gz -x copyright Documentation "$work/rtit/usr/share/doc/rtit"
	dpkg-deb -x build/deb/rtit-dkms_*.deb "$work/rtit-dkms"
	try packages "$work/rtit-dkms/usr/src/rtit-$release" 6.1
}

clone() {
	local bare unit=$work/prefix/lib/systemd/system/rtitd.service

	bare=/usr/src:/lib/modules:$(command -v qemu-system-x86_64)
	tap_check 'git clone' git clone -q "file://$PWD" "$work/checkout"
	tap_check 'the clone builds and installs without kernel headers or QEMU' hiding "$bare" \
		make -s -C "$work/checkout" all install-user install-module PREFIX="$work/prefix"
	tap_check 'and with the kselftests' \
		make -s -C "$work/checkout" install PREFIX="$work/prefix" LINUX="$PWD/build/linux"
	rm -rf "$work/checkout"
	tap_check 'systemd accepts the unit' env MANPATH="$work/prefix/share/man" \
		systemd-analyze verify --recursive-errors=no "$unit"
	tap_check 'and rates its exposure OK' systemd-analyze security --offline=true --threshold=49 "$unit"
	try clone "$work/prefix/src/rtit-$release" 6.12

	tap_equal "it decodes the guest's trace here, without them" 21891 "$(hiding "$bare" \
		"$work/prefix/bin/rtit" profile --format json -i "$work/perf.data" |
		jq '.functions[] | select(.name == "fib").calls')"
}

[ "${1:-}" = clone ] || packages
[ "${1:-}" = packages ] || clone
tap_done

# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Programs that are newer than Debian's come from conda-forge. Source tap.sh first.

# conda_install DIRECTORY PACKAGE: unless it is there. Without micromamba, skip and return 1.
conda_install() {
	[ ! -d "$1/bin" ] || return 0
	if ! command -v micromamba >/dev/null; then
		tap_skip "the tests with $2" "needs micromamba"
		return 1
	fi
	tap_check "install $2" micromamba create -qy -p "$1" --override-channels -c conda-forge "$2"
}

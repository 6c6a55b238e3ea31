# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# cut_lap PACKETS: from their second PSB on. A lap that began at exec would grow the stack of the
# lap before it.
cut_lap() {
	local offset

	offset=$(head -c 1000000 "$1" | LC_ALL=C grep -obUaP '(\x02\x82){8}' | cut -d : -f 1 | sed -n 2p)
	tail -c +$((offset + 1)) "$1"
}

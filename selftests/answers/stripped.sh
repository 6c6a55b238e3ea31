# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2016 # jq has variables of its own
#
# For the suites that compare a program with its stripped copy. Source lib.sh first.

# totals JSON: those of a profile.
totals() {
	jq -c '[.exact, .instructions, .branches, .calls, .returns, .errors]' "$1"
}

# counts JSON FILE FIELDS: "ADDRESS [FIELDS]" for each function of the object FILE, named or not.
counts() {
	jq -r --arg file "/$2" '.functions[] | select(.object | endswith($file)) | (.parts // [.])[] |
		"\(.address) \(['"$3"'])"' "$1" | LC_ALL=C sort
}

# same_lines NAME LEAST FILE FILE: the two are equal, and have at least that many lines.
same_lines() {
	[ "$(wc -l <"$3")" -ge "$2" ] || tap_fault "$3 has fewer than $2 lines"
	tap_check "$1" diff "$3" "$4"
}

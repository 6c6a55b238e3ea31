# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2016 # jq has variables of its own
#
# What the two halves of suites/long/released.sh share. Source this at the top of the tree.

# shellcheck disable=SC2034 # for those halves
released=$PWD/build/released

# extends OLD NEW: the JSON file NEW has every value of OLD in its place. Objects may have more
# fields, but arrays keep their length. Prints what differs.
extends() {
	jq -enr --slurpfile old "$1" --slurpfile new "$2" '
		def changes($a; $b; $at):
			if ($a | type) != ($b | type) then "\($at): \($a | type) became \($b | type)"
			elif ($a | type) == "object" then $a | keys[] as $key |
				if $b | has($key) then changes($a[$key]; $b[$key]; "\($at).\($key)")
				else "\($at).\($key) is gone" end
			elif ($a | type) == "array" then
				if ($a | length) != ($b | length) then "\($at) has another length"
				else $a | keys[] as $i | changes($a[$i]; $b[$i]; "\($at)[\($i)]") end
			elif $a != $b then "\($at): \($a) became \($b)"
			else empty end;
		[limit(10; changes($old; $new; ""))] |
			if ($old[0] | length) == 0 then "the old result is empty", false
			else .[], length == 0 end'
}

#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The manual: its pages are well formed, its links lead somewhere, and its examples work.
. selftests/manual/lib.sh

# links PAGE: the files that a page links to.
links() {
	grep -oP '(?<=\]\()[^)#]+|(?<=<)[^<>#]+(?=>`_)' "$1" | grep -v '://'
}

has_sound_links() {
	links "$1" | (cd "$(dirname "$1")" && xargs -r ls -d)
}

for page in README.md Documentation/*.rst; do
	tap_check "$page: its links lead to files" has_sound_links "$page"
done
for page in Documentation/*.rst; do
	tap_check "$page: docutils has no warning" rst2html --halt=warning "$page" /dev/null
done

pages=$(cd Documentation && printf '%s\n' *.rst | grep -vx index.rst | sort)
tap_equal "the index has every page" "$pages" "$(links Documentation/index.rst | grep 'rst$' | sort -u)"
tap_equal "the README has every page" "$pages" \
	"$(links README.md | sed -n 's|^Documentation/\(.*rst\)$|\1|p' | grep -vx index.rst | sort -u)"

# The README's first block is all that the demo prints, its commands included.
demo_is_as_shown() {
	local output

	output=$(env -u MAKEFLAGS make -s demo) || return
	! missing "$(sed -n '/^\$ make demo/,/^```/ { //!p }' README.md)" <(echo "$output") | grep .
}
tap_check 'make demo prints what the README shows' demo_is_as_shown

tap_nested examples selftests/vm/run --timeout 900 -- selftests/manual/guest.sh README.md \
	Documentation/{getting-started,profiling,annotating,comparing,timeline,coverage,slow-calls,crashes,hangs,history,debugging,top,daemon,library}.rst
tap_done

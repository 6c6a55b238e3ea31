#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# make install into a staging folder, and what reads its files: man, pkg-config, cc and bash.
. selftests/lib/tap.sh

unset MAKEFLAGS PREFIX DESTDIR LIBDIR SYSCONFDIR
stage=$(mktemp -d --tmpdir 'rtit install.XXXXXX')
trap 'rm -rf "$stage"' EXIT
top=$stage/opt/rtit
release=$(build/rtit --version)
release=${release#rtit }
mapfile -t commands < <(grep -Po '&\K\w+(?=_command,)' user/rtit/main.c | sort)

tap_check 'make install' make -s install DESTDIR="$stage" PREFIX=/opt/rtit/
tap_equal 'nothing is outside PREFIX' "$top" "$(find "$stage" -mindepth 2 -maxdepth 2)"
tap_equal 'both programs know the release' "rtit $release rtitd $release" \
	"$("$top/bin/rtit" --version) $("$top/sbin/rtitd" --version)"
tap_check 'the unit runs the installed daemon' grep -Fx \
	'ExecStart="/opt/rtit/sbin/rtitd" --config "/opt/rtit/etc/rtit/rtitd.conf"' \
	"$top/lib/systemd/system/rtitd.service"
tap_equal "the module's source is whole" "Only in $top/src/rtit-$release: dkms.conf" \
	"$(diff -r -x build.mk -x Kconfig kernel "$top/src/rtit-$release")"
tap_check 'dkms.conf has the release' grep -Fx "PACKAGE_VERSION=\"$release\"" \
	"$top/src/rtit-$release/dkms.conf"
tap_check 'the kselftests are whole' diff -r build/kselftest "$top/libexec/rtit/kselftest"
tap_check 'and can be run' grep -w filter <("$top/libexec/rtit/kselftest/rtit/trace_test" -l 2>&1)

echo '# mine' >"$top/etc/rtit/rtitd.conf"
make -s install-user DESTDIR="$stage" PREFIX=/opt/rtit
tap_equal 'a second install keeps the configuration' '# mine' "$(<"$top/etc/rtit/rtitd.conf")"

# link [--static]: a program that needs every function that the library exports.
link() {
	local flags

	mapfile -t flags < <(PKG_CONFIG_PATH=$top/lib/pkgconfig pkg-config --cflags --libs "$@" rtit |
		xargs -n 1 | sed "s|/opt/rtit|$top|; ${1:+s/^-lrtit/-l:librtit.a/}")
	{
		echo '#include <rtit.h>'
		echo 'void *all[] = {'
		nm -D --defined-only "$top/lib/librtit.so" | sed -n 's/.* T \([^@]*\).*/\1,/p'
		echo '}; int main(void) { return !all[0]; }'
	} | cc -Werror -o "$stage/user" -xc - "${flags[@]}" && LD_LIBRARY_PATH=$top/lib "$stage/user"
}
tap_check 'a program links statically with what pkg-config says' link --static
tap_check 'and dynamically' link
tap_check 'and then needs the soname' grep -F '[librtit.so.0]' <(readelf -d "$stage/user")
for example in user/examples/*.c; do
	tap_check "$example builds against what is installed" cc -Wall -Werror -o "$stage/user" "$example" \
		-I"$top/include" -L"$top/lib" -lrtit
done
tap_check 'the header is also C++' c++ -Wall -pedantic -Werror -fsyntax-only -xc++ "$top/include/rtit.h"

manual() {
	LC_ALL=C MANWIDTH=300 man --warnings -M "$top/share/man" "$1"
}

# documented PAGE CMD...: the page has every long option of CMD, and groff has no complaint.
documented() {
	local text options option

	text=$(manual "$1" 2>"$stage/warnings") && ! grep . "$stage/warnings" || return
	options=$(tap_must "${@:2}" --usage | grep -Eo -- '--[a-z-]+') || return
	for option in $options; do
		grep -e "$option" <<<"$text" || return
	done
}
for command in "${commands[@]}"; do
	tap_check "man rtit-$command" documented "rtit-$command" build/rtit "$command"
done
tap_check 'an example has its own line' grep -x ' *rtit doctor' <(manual rtit-doctor)
tap_check 'man rtitd' documented rtitd build/rtitd
tap_equal 'man rtit names the others' "${commands[*]}" \
	"$(manual rtit | sed '1,/^SEE ALSO/d' | grep -Po 'rtit-\K\w+' | sort | xargs)"

# offers WORD...: what Tab offers for the last word.
offers() {
	PATH=$top/bin:$top/sbin:$PATH bash -c '
		. /usr/share/bash-completion/bash_completion
		. "$0"
		COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMP_LINE=$* COMP_POINT=${#COMP_LINE}
		_rtit 2>/dev/null
		printf "%s\n" "${COMPREPLY[@]}"' "$top/share/bash-completion/completions/$1" "$@" |
		LC_ALL=C sort -u | xargs
}
tap_equal 'completion of commands' "--help --version ${commands[*]}" "$(offers rtit '')"
tap_equal 'of options' '--per-thread --pid --pt' "$(offers rtit stat --p)"
tap_equal "of the daemon's" --socket "$(offers rtitd --so)"
tap_equal 'of a file' COPYING "$(offers rtit stat -i COPY)"
tap_equal 'of a folder' Documentation "$(offers rtit stat --symfs Doc)"
tap_equal 'of CMD' sha256sum "$(offers rtit stat -- sha256su)"

uninstall() {
	make -s uninstall DESTDIR="$stage" PREFIX=/opt/rtit
}
touch "$top/bin/rtit2"
tap_check 'make uninstall says what it keeps' grep 'Kept .*rtitd.conf' <(uninstall)
tap_equal "which is an edited configuration, and others' files" 'bin/rtit2 etc/rtit etc/rtit/rtitd.conf' \
	"$(find "$top" -mindepth 1 \( ! -type d -o -name '*rtit*' \) -printf '%P\n' | sort | xargs)"
tap_fails 'a second finds nothing' 2 'rtit is not under .*give the PREFIX' uninstall

mkdir "$stage/tools"
ln -s "$(command -v fmt)" "$stage/tools"
tap_fails 'where there is no apt, make demo names the packages' 0 'not Debian.*libzydis-dev.*qemu' \
	env PATH="$stage/tools" selftests/setup demo
tap_done

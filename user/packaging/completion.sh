# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Completion for rtit and rtitd. It reads their --help, so it knows the version that it completes.

# _rtit_offer COMPGEN_ARGUMENT...
_rtit_offer() {
	mapfile -t COMPREPLY < <(compgen "$@" -- "$cur")
}

# _rtit_argument NAME: complete what --help calls NAME.
_rtit_argument() {
	case $1 in
	FILE* | PATH) _filedir ;;
	DIR) _filedir -d ;;
	PID*) _rtit_offer -W "$(command ps ax -o pid=)" ;;
	esac
}

_rtit() {
	local cur prev words cword split program help options argument i

	_init_completion -s || return
	program=("${words[0]/#\~\//$HOME/}")
	if [[ ${program[0]} != *rtitd ]]; then
		if [[ $cword -eq 1 || ${words[1]} == help ]]; then
			_rtit_offer -W "--help --version $("${program[0]}" --help 2>/dev/null |
				sed -n 's/^  \([a-z-]\+\) \+[A-Z].*/\1/p')"
			return
		fi
		program+=("${words[1]}")
	fi
	for ((i = 1; i < COMP_CWORD; i++)); do
		if [ "${COMP_WORDS[i]}" = -- ]; then
			_command_offset $((i + 1))
			return
		fi
	done

	# One option a line, as "-o --output FILE".
	help=$("${program[@]}" --help 2>/dev/null)
	options=$(sed -En '/^( {2}-| {6}--)/{ s/^ +//; s/  .*//; s/, / /g; s/\[?=/ /; p }' <<<"$help")
	argument=$(awk -v option="$prev" '{
		for (i = 1; $i ~ /^-/; i++)
			found = found || $i == option
		if (found) { print $i; exit }
	}' <<<"$options")
	if [ -n "$argument" ]; then
		_rtit_argument "$argument"
	elif [ "$split" != true ]; then
		_rtit_offer -W "$(grep -Eo -- '(^| )--?[a-zA-Z][a-z-]*' <<<"$options")"
	fi
}

complete -F _rtit rtit rtitd

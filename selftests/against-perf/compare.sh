# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2016 # the conditions are for awk
#
# rtit script against perf script, on what each of the two recorded in the guest.

# shellcheck source=selftests/vm/tests/checks.sh
. selftests/vm/tests/checks.sh

cases=$tree/selftests/against-perf/cases

# Two estimates of one time lie within a period of MTC.
mtc_nanoseconds=1400

# One event a line, call chain included, in the order of each value of the first field. The order
# of two CPUs' events is not compared: each decoder merges them by its own estimate of time.
# perf gives a frame's address as an offset in the file, so only its offset in the page is kept.
normalise() {
	awk '/^\t/ { printf " %s %s", substr("00" $1, length($1)), $2; next }
	     NF { printf "\n%s", $0 }' | tr -s ' \t' ' ' |
		sed -E '/^$/d; s/ $//' | perl -pe 's/offs: \K(0x\w+)/hex $1/e' | LC_ALL=C sort -s -k 1,1
}

# both ITRACE FIELDS: leaves perf.out and rtit.out.
both() {
	local arguments=(script -i "$data" --ns --itrace="$1" -F "$2")

	perf "${arguments[@]}" 2>/dev/null | normalise >perf.out
	tap_must "$tree/build/rtit" "${arguments[@]}" 2>/dev/null | normalise >rtit.out
}

# perf misnames PLT stubs. This gives its line our names for them, and changes no address.
rename_stubs='function rename_stubs(    theirs, ours, count, i, line) {
	count = split($1, theirs, / /)
	split($2, ours, / /)
	for (i = 1; i <= count; i++) {
		if (ours[i] ~ /@plt/ && theirs[i] ~ /@plt|^_init|^.unknown.$/ ||
		    ours[i] == "[unknown]" && theirs[i] ~ /^_init($|[+])/)
			theirs[i] = ours[i]
		line = line (i > 1 ? " " : "") theirs[i]
	}
	$1 = line
}'

# agree AWK_CONDITION: it holds for each line of perf's, $1, and the same line of rtit's, $2.
agree() {
	[ -s perf.out ] || { echo "perf prints nothing" && return 1; }
	paste perf.out rtit.out | awk -F '\t' -v OFS='\t' "$rename_stubs
		/@plt|_init/ { rename_stubs() } !($1) && ++wrong <= 5; END { exit wrong > 0 }"
}

# same ITRACE FIELDS [AWK_CONDITION]
same() {
	both "$1" "$owner,$2"
	tap_check "${data%.data}: --itrace=$1 -F $owner,$2" agree "${3:-\$1 == \$2}"
}

compare_chains_and_time() {
	# perf forgets a thread's callers at a fork, so its chain may be only the start of ours.
	# It keeps them across an exec, and past a longjmp(), where the source is the judge instead.
	if [ "$program" != mixed ]; then
		same i1000ig8 ip,sym,symoff 'index($2, $1) == 1 ||
			(index($1, $2) == 1 && substr($1, length($2) + 1) ~ /^ ... (execl|__execvpe_common)[+]/)'
	elif [ -z "$option" ]; then
		both i1000ig8 tid,ip,sym
		expect "${data%.data}: the callers after longjmp()" 'mix_filtered mix main' \
			"$(grep -oE 'mix_filtered( [^ ]*){4}' rtit.out | cut -d ' ' -f 1,3,5 | sort -u)"
	fi
	[ "$cpu" = broadwell ] ||
		same b time "split(\$1, p, \" \") && split(\$2, r, \" \") && (p[2] - r[2]) ^ 2 < ($mtc_nanoseconds / 1e9) ^ 2"
}

compare_leaps() {
	both qqi "$owner,ip"
	if [ -s perf.out ] || [ -s rtit.out ] || [[ $terms == *psb_period=0* ]]; then
		same qqi ip
	else
		tap_skip "${data%.data}: --itrace=qqi" "no PSB came while tracing was on"
	fi
}

# compare RECORDER NAME
compare() {
	local data=$1-$2.data owner=tid terms program option

	read -r _ _ _ terms program option < <(grep "^$2\s" "$cases")
	# In the kernel we change threads at __switch_to, and perf at its record of the switch.
	[[ $terms != *k || $option == --per-thread ]] || owner=cpu

	same b flags,ip,addr
	same c ip,addr,dso
	same r ip,addr,sym
	same i100i period,ip
	# The last branches are a thread's, so they differ just after such a switch. And perf
	# forgets them when the thread moves to another CPU, so its list may be only the start of ours.
	[ $owner = cpu ] || same i1000il8 ip,brstack '$1 != "" && index($2, $1) == 1'
	same qi ip
	same qb ip,addr
	[[ $terms != *k ]] || compare_leaps
	[[ $terms != *ptw* ]] || same w event,synth,ip
	[[ $terms != *event* ]] || same I event,synth,ip
	[[ $terms == *k || $option == --per-thread ]] || compare_chains_and_time
	# A time period ends where the estimate says, and the two agree only without CYC and PTW.
	[[ $terms != //u || -n $option ]] || same i20us period,ip

	case $2 in
	overflow)
		both e tid
		expect "${data%.data}: the same overflows" "$(grep -o 'ip 0x.*' perf.out)" "$(grep -o 'ip 0x.*' rtit.out)"
		;;
	snapshot) ;;
	*)
		expect "${data%.data}: rtit counts what ran, without error" "$(<"$1-$2.truth") 0" \
			"$(tap_must "$tree/build/rtit" stat --json -i "$data" | jq -j '.instructions, " ", .errors')"
		# A PSB comes as tracing starts, which perf puts down to the thread before.
		[ "$option" = --per-thread ] || owner=cpu
		# perf's offsets count the padding of each chunk in the file, of which there are a few.
		same p event,synth '$1 == $2 || (split($1, p, "offs: ") == 2 && split($2, r, "offs: ") == 2 &&
			p[1] == r[1] && p[2] > r[2] + 0 && p[2] - r[2] < 64)'
		;;
	esac
}

# against_perf yes|no: record and compare the cases that are short, or the others. Only with
# RTIT_LONG does perf record the short ones too.
against_perf() {
	local recorder name names recorders=(perf rtit)
	local -A drivers=([perf]=intel_pt [rtit]=rtit)

	[ "$1" = no ] || [ -n "${RTIT_LONG:-}" ] || recorders=(rtit)
	for cpu in skylake goldmont alderlake-n broadwell; do
		mapfile -t names < <(awk -v cpu="$cpu" -v short="$1" '$2 == cpu && $3 == short { print $1 }' "$cases")
		[ ${#names[@]} -gt 0 ] || continue
		for recorder in "${recorders[@]}"; do
			tap_check "$kernel $cpu: $recorder records ${names[*]}" vm --driver "${drivers[$recorder]}" \
				-- "$tree/selftests/against-perf/record" "$recorder" "${names[@]}"
			for name in "${names[@]}"; do
				compare "$recorder" "$name"
			done
			rm -rf ./*.data
		done
	done
}

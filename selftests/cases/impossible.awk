# SPDX-License-Identifier: GPL-2.0
#
# awk -f impossible.awk DISASSEMBLY FOLDED: print each pair of a caller and a callee, both in the
# disassembled program, where no branch of the caller can lead to the callee.
NR == FNR && /^[0-9a-f]+ <.*>:$/ {
	name = substr($0, index($0, "<") + 1)
	sub(/>:$/, "", name)
	known[name] = 1
	if (previous != "" && !ended)
		edge[previous, name] = 1
	previous = name
}
NR == FNR && /^ +[0-9a-f]+:\t/ {
	if ($2 !~ /^(int3|nop|data16|cs|xchg)/)
		ended = $2 ~ /^(jmp|ret|ud2)/
	if ($0 ~ /\t(notrack )?(call|jmp) +\*/) {
		indirect[name] = 1
	} else if ($2 ~ /^(call|j[a-z]+)$/) {
		target = substr($0, index($0, "<") + 1)
		sub(/(\+0x[0-9a-f]+)?>$/, "", target)
		edge[name, target] = 1
	}
}
NR != FNR {
	sub(/ [0-9]+$/, "")
	depth = split($0, frames, ";")
	for (i = 2; i < depth; i++) {
		caller = frames[i]
		callee = frames[i + 1]
		if (caller in known && callee in known && !(caller in indirect) &&
		    !((caller, callee) in edge) && callee !~ handlers && !seen[caller, callee]++)
			print caller, callee
	}
}

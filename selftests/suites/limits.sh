#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A user's limits on resources, inputs that change or come from elsewhere, and the limits of readers.
# shellcheck disable=SC2016 # jq and sh have variables of their own
. selftests/answers/lib.sh

echo 'int entry(int x) { return x + 1; }' >plugin.c
gcc -g -shared -fPIC -Wl,--build-id=none -o plugin.so plugin.c
for i in {1..100}; do
	cp plugin.so "plugin$i.so"
done
cat >host.c <<'END'
#include <dlfcn.h>
#include <time.h>
int main(int argc, char **argv)
{
	int sum = !time(0);

	for (int i = 1; i < argc; i++)
		sum += ((int (*)(int))dlsym(dlopen(argv[i], RTLD_NOW), "entry"))(0);
	return sum != argc - 1;
}
END
gcc -o host host.c
cat >unreached.s <<'END'
	.file 1 "unreached.s"
	.globl main
	.type main, @function
main:	.loc 1 1
	xor %eax, %eax
	jmp 1f
	jz 1f
1:	.loc 1 2
	jnz 1b
	ret
	.size main, . - main
	.section .note.GNU-stack, "", @progbits
END
gcc -g -o unreached unreached.s
cat >inlined.cc <<'END'
static volatile int sink;
void exported(int x) { sink = x; }
void unused(int x) { sink = -x; }
static void overloaded(int x) { sink = x + 1; }
static void overloaded(const char *x) { sink = *x; }
int main(int argc, char **argv)
{
	struct local { static void nested() { sink = 0; } };
	void (*volatile never)() = local::nested;

	for (int i = 0; i < 7 * argc; i++)
		exported(i);
	overloaded(argc);
	overloaded(*argv);
	return !never;
}
END
g++ -g -O2 -o inlined inlined.cc
record --cpu skylake <<END
plugins --lossless -- ./host $(echo ./plugin[0-9]*.so)
unreached -- ./unreached
inlined -- ./inlined
deep -- $bin/scenes deep
END

# limited OPTION VALUE ARG...
limited() {
	(ulimit "$1" "$2" && rtit "${@:3}")
}

# ---- Resources ----

tap_equal "each plugin is called" '[true,100]' "$(query plugins '[.exact, ([f("entry").calls] | add)]')"
for options in '-g' '--sort line'; do
	# shellcheck disable=SC2086 # several words
	tap_equal "with more plugins than descriptors, profile $options is the same" \
		"$(rtit profile $options -i plugins.data)" "$(limited -n 64 profile $options -i plugins.data)"
done
for command in stat 'profile -g' 'profile --format callgrind' history; do
	# shellcheck disable=SC2086 # several words
	tap_equal "in 1 GB of address space, $command is the same" \
		"$(rtit $command -i unreached.data | cksum)" "$(limited -v 1000000 $command -i unreached.data | cksum)"
done

# shrinks SIZE: the trace is cut while script waits for the reader of its output.
shrinks() {
	cp plugins.data shrinking.data
	"$top/build/rtit" script --itrace=i1i -i shrinking.data | {
		read -r
		truncate -s "$1" shrinking.data
		cat >/dev/null
	}
	return "${PIPESTATUS[0]}"
}

tap_fails "a trace that is emptied while it is read" 1 'shrank while it was being read' shrinks 0
tap_fails "and one that loses only a byte" 1 'shrank while it was being read' shrinks -1

# ---- A trace from another kernel ----

# As perf would have recorded it: with no vDSO, and no build ID for that.
perl -0777 -pe 's/RTITNOTE(?=\x01\0\x02\0)/OTHERONE/g' plugins.data >foreign.data
tap_equal "the vDSO of this machine is not taken for that of another kernel" '["[vdso]",true]' \
	"$(query foreign '.problems[] | [.object, (.message | test("from Linux 6.12.*does not run"))]')"

# ---- Readers ----

tap_equal "perf 7.2: each record of type 65 has at least 80 bytes" 80 \
	"$(perl -0777 -ne 'print unpack("v", $1), "\n" while /\x41\0\0\0\0\0(..)RTITNOTE/gs' deep.data | sort -n | head -n 1)"
tap_equal "lcov 2: a line that ran has no branches that all did not" "BRDA:2,0,0,1 BRDA:2,0,1,0 BRF:2 BRH:1 DA:1,1 DA:2,1" \
	"$(rtit profile --format lcov -i unreached.data | grep -E '^(BR|DA)' | xargs)"
rtit profile --format lcov -i inlined.data -o inlined.info
tap_equal "lcov 2: a function that ran only inlined is hit, and no name is repeated" \
	'7,_Z8exportedi 0,_Z6unusedi 1,overloaded 1,overloaded:5 1,main' \
	"$(sed -n 's/^FNDA://p' inlined.info | xargs)"
tap_equal "lcov 2: one that did not run, inside one that did, is named only in a comment" '# nestedEv:8' \
	"$(sed -nE 's/^(.).*(nestedEv.*)/\1 \2/p' inlined.info)"
tap_equal "Perfetto: no slice is more than 250 deep, and each ends" '250 0' \
	"$(timeline deep '.[].ph' --min-duration 0 |
		awk '/B/ && ++depth > most { most = depth } /E/ { depth-- } END { print most, depth }')"
tap_equal "and a note says so" 1 \
	"$(timeline deep '[.[].name | strings | select(test("^left out [0-9,]+ calls that are more than 250 deep"))] | length')"
tap_done

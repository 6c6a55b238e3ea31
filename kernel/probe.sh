#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# probe.sh CC [FLAG]...: print a header that says what this kernel offers. Distributions
# backport, so a version number would not tell.
set -eu

# probe NAME HEADER STATEMENTS CC [FLAG]...: define HAVE_NAME if STATEMENTS compile.
probe() {
	name=$1
	code="#include <$2>
void probe(void *p); void probe(void *p) { $3; }"
	shift 3
	if echo "$code" | "$@" -include linux/compiler_types.h -DKBUILD_MODNAME='"probe"' \
		-Werror=implicit-function-declaration -Werror=incompatible-pointer-types \
		-fsyntax-only -xc - 2>/dev/null; then
		echo "#define HAVE_$name 1"
	fi
}

# A broken compiler must not pass for an old kernel.
if [ -z "$(probe COMPILER linux/mm.h '' "$@")" ]; then
	echo "probe.sh: $1 cannot compile this kernel's headers" >&2
	exit 1
fi

probe MSRQ asm/msr.h 'wrmsrq(0, 0)' "$@"
probe CPUID_API asm/cpuid/api.h '' "$@"
probe SYSCORE_DATA linux/syscore_ops.h 'register_syscore(p)' "$@"
probe FOLLOW_PFNMAP linux/mm.h 'follow_pfnmap_end(p)' "$@"
probe KERNEL_CRED linux/cred.h 'kernel_cred()' "$@"
probe CONTEXT_PMU linux/perf_event.h '((struct perf_event_context *)p)->pmu = p' "$@"
probe CONST_BIN_ATTRIBUTE linux/sysfs.h '((struct bin_attribute *)p)->read = (ssize_t (*)(
	struct file *, struct kobject *, const struct bin_attribute *, char *, loff_t, size_t))p' "$@"

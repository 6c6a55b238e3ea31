// SPDX-License-Identifier: GPL-2.0
#include <fnmatch.h>
#include <string.h>
#include "image/jit_advice.h"
#include "util/types.h"
#include "util/wording.h"

#define NO_FILE	 "this code was made at run time and no file holds it; "
#define ASK_DUMP NO_FILE "have the JIT write a jitdump file"
#define NODE	 ASK_DUMP ": run node with --perf-prof"
#define PYTHON	 ASK_DUMP ": run Python 3.13 or later with -X perf_jit, not -X perf"
#define PATCHES	 NO_FILE "a JVM patches its code, so no option makes Java code decode exactly"
#define JAVA	 PATCHES "; trace only its native libraries, with " SAY_FILTER
#define LACKING	 NO_FILE "the process's jitdump file lacks it too"

const char jit_advice__general[] = ASK_DUMP;
const char jit_advice__not_in_dump[] = LACKING
	"; if the JIT buffers it, record until the process exits";

static const struct {
	const char *file; /* a pattern for its name */
	const char *advice;
} runtimes[] = {
	{ "node", NODE },
	{ "nodejs", NODE },
	{ "libnode.so*", NODE },
	{ "python3*", PYTHON },
	{ "libpython3*", PYTHON },
	{ "libjvm.so", JAVA },
	{ "libcoreclr.so", ASK_DUMP ": run .NET with DOTNET_PerfMapEnabled=1" },
	{ "beam.smp", ASK_DUMP ": run erl with +JPperf true" },
	{ "libjulia.so*", ASK_DUMP ": run julia with ENABLE_JITPROFILING=1" },
	{ "wasmtime", ASK_DUMP ": run wasmtime with --profile=jitdump" },
};

const char *jit_advice__for_runtime(const char *path)
{
	const char *name = basename(path);

	for (size_t i = 0; i < ARRAY_SIZE(runtimes); i++)
		if (!fnmatch(runtimes[i].file, name, 0))
			return runtimes[i].advice;
	return NULL;
}

// SPDX-License-Identifier: GPL-2.0
/*
 * Packets and flow. The input is a byte of options, a byte for the CPU model, two for the size of
 * the code, the code, and the trace. Besides not crashing, the fast paths must agree with the
 * reference path, also across context switches and on call stacks, and a trace in pieces
 * with the whole.
 */
#include "export/script.h"
#include "export/dump.h"
#include "flow/interleave.h"
#include "fuzz.h"
#include "session/session.h"
#include "../unit/digest.h"
#include "../unit/replay.h"

#define HEADER_SIZE 4
#define ON_CPUS	    0x10 /* in the options */

static void print(struct source *source, FILE *out, const char *letters)
{
	struct script_options options = { .added = ~0U };
	struct script *script = script__new(out, source, &options);
	struct session session = { .source = source };
	struct analysis *itrace = NULL;

	fuzz__require(script && !itrace_options__parse(&options.itrace, letters, NULL) &&
		      !itrace__new(&itrace, source, &options.itrace, script__reader(script), NULL));
	fuzz__require(!session__start(&session, itrace, NULL) &&
		      !session__run(&session, NULL, NULL, NULL));
	script__free(script);
	session__close(&session);
}

static void compare_on_cpus(const struct trace_config *config, const struct bytes *code,
			    const struct bytes *trace, enum flow_detail detail, unsigned int seed)
{
	unsigned int nr_cpus = detail == DETAIL_CALLS ? 1 : INTERLEAVE_SIZE;
	struct digest digests[FAST_PATH_NO_AVX2 + 1];

	for (size_t path = 0; path < ARRAY_SIZE(digests); path++) {
		digests[path] = digest__of(replay__on_cpus(config, code, trace, nr_cpus, seed),
					   detail, path, 1);
		fuzz__require(digest__equal(digests[path], digests[REFERENCE_PATH]));
	}
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	static const char *const letters[] = { "i50ig4l4xwpIe", "ce", "qibxwpIe", "qqi" };
	struct trace_config config = { .tsc_art_numerator = 7, .tsc_art_denominator = 2 };
	struct bytes code = {}, trace = {};
	enum flow_detail detail;
	struct source *source;
	static FILE *null;

	if (size <= HEADER_SIZE + 1)
		return 0;
	null = null ?: fopen("/dev/null", "w");
	config.cpu = (struct cpu_model){ 6, data[1], 0 };
	config.no_retcomp = data[0] & 1;
	config.event_trace = data[0] & 2;
	config.mtc = true;
	config.mtc_period = data[1] % 16;
	config.max_nonturbo_ratio = data[0];
	code.all.items = (u8 *)data + HEADER_SIZE;
	code.all.len = 1 + (data[2] | data[3] << 8) % (size - HEADER_SIZE - 1);
	trace.all.items = code.all.items + code.all.len;
	trace.all.len = size - HEADER_SIZE - code.all.len;

	detail = (data[0] >> 2) % 4;
	if (detail <= DETAIL_CALLS && (data[0] & ON_CPUS)) {
		compare_on_cpus(&config, &code, &trace, detail, data[0] >> 5);
		return 0;
	}
	if (detail == DETAIL_CALLS)
		fuzz__require(
			digest__equal(digest__of_stacks(replay__simple(&config, &code, &trace, 0),
							REFERENCE_PATH, 1),
				      digest__of_stacks(replay__simple(&config, &code, &trace, 0),
							FAST_PATH, 1)));
	if (detail <= DETAIL_CALLS) {
		fuzz__require(digest__equal(digest__of(replay__simple(&config, &code, &trace,
								      data[0] >> 6),
						       detail, REFERENCE_PATH, 1),
					    digest__of(replay__simple(&config, &code, &trace, 0),
						       detail, FAST_PATH, 1)));
		return 0;
	}
	print(replay__simple(&config, &code, &trace, 0), null, letters[(data[0] >> 4) % 4]);
	source = replay__simple(&config, &code, &trace, data[0] >> 6);
	fuzz__require(!dump__print(null, source, &(bool){ false }, NULL));
	source__close(source);
	return 0;
}

// SPDX-License-Identifier: GPL-2.0
/* A perf.data, from a file and from a pipe: its header, records, sideband and spans. */
#include "fuzz.h"
#include "source/open.h"

#define PIPE_CAPACITY 65536

/* Nothing is there, so the paths in a record lead to no file of this machine. */
#define SYMFS "/dev/null"

static void read_round(struct source *source, const struct round *round, u32 *streams)
{
	volatile u8 byte;

	for (size_t i = 0; i < round->nr_spans; i++) {
		const struct span *span = &round->spans[i];

		fuzz__require(span->stream <= *streams && (span->size || span->lost));
		*streams += span->stream == *streams;
		if (span->size)
			byte = span->data[0] ^ span->data[span->size - 1];
		source__release(source, span);
	}
	for (size_t i = 0; i < round->nr_samples; i++) {
		byte = round->samples[i].event[0];
		fuzz__require(!i || round->samples[i - 1].time <= round->samples[i].time);
	}
	(void)byte;
}

static void read_source(const char *path)
{
	struct rtit_error error = {};
	struct source *source = NULL;
	struct round round = {};
	u32 streams = 0;
	int err = source__open_file(&source, path, SYMFS, &error);

	while (!err && !round.last) {
		err = source__next(source, -1, &round, &error);
		if (!err)
			read_round(source, &round, &streams);
	}
	fuzz__require(err ? error.message[0] : round.time_watermark == TIME_NEVER);
	source__close(source);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	char path[32];
	int ends[2];

	read_source(fuzz__file(data, size));
	if (size > PIPE_CAPACITY)
		return 0;
	fuzz__require(!pipe(ends) && write(ends[1], data, size) == (ssize_t)size);
	close(ends[1]);
	snprintf(path, sizeof(path), "/dev/fd/%d", ends[0]);
	read_source(path);
	close(ends[0]);
	return 0;
}

// SPDX-License-Identifier: GPL-2.0
/* What gdb sends to the server; and the same bytes as a core dump. */
#include "fuzz.h"
#include "gdb/server.h"

/* The fuzzer could not find checksums, and they are ignored from then on. */
static const char no_acks[] = "$QStartNoAckMode#b0";

/* Each reply is one packet, whatever bytes the target holds. */
static void check_replies(const char *bytes, size_t size)
{
	bool inside = false;

	for (size_t i = 0; i < size; i++) {
		fuzz__require(inside ? bytes[i] != '$' && bytes[i] != '*' :
				       !!strchr("$+-", bytes[i]));
		inside |= bytes[i] == '$';
		if (inside && bytes[i] == '#') {
			inside = false;
			i += 2;
		}
	}
	fuzz__require(!inside);
}

static void serve(const struct gdb_target *target, const u8 *data, size_t size)
{
	struct gdb_server server;
	size_t length = 0;
	char *replies = NULL;
	FILE *out = open_memstream(&replies, &length);

	gdb_server__init(&server, target, out);
	if (size % 8)
		gdb_server__feed(&server, no_acks, strlen(no_acks));
	fuzz__require(!gdb_server__feed(&server, data, size / 2));
	fuzz__require(!gdb_server__feed(&server, data + size / 2, size - size / 2));
	gdb_server__free(&server);
	fclose(out);
	check_replies(replies, length);
	free(replies);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct window_block blocks[] = { { .ip = 0x1000, .starts = 5 },
					 { .ip = 0x2000, .starts = 6 } };
	struct thread_window windows[] = {
		{ 1, 1, "$#}*<\"\033\377", { blocks, 2, 2 }, 4, 0x3000, .since_stray = 3 },
		{ 1, 2, "", { blocks, 1, 1 }, 2, .interruption = START_AFTER_GAP },
	};
	struct thread_window *threads[] = { &windows[0], &windows[1] };
	const struct window window = { { threads, 2, 2 }, .mode = size % 16 ? MODE_64 : MODE_32 };
	struct gdb_target target;
	struct rtit_error error;
	struct core_dump core;

	fuzz__require(!gdb_target__init(&target, &window, NULL));
	fuzz__require(!vec_add(&target.libraries, (struct gdb_library){ .path = strdup("/#$&") }));
	if (!core_dump__open(&core, fuzz__file(data, size), &error))
		gdb_target__add_core(&target, &core, &error);
	serve(&target, data, size);
	core_dump__close(&core);
	gdb_target__free(&target);
	return 0;
}

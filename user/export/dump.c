// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include "analysis/packets.h"
#include "export/dump.h"
#include "export/text_buffer.h"

#define BYTES_WIDTH (3 * PACKET_MAX_SIZE + 2)

struct dump {
	struct packets_reader reader;
	s64 stream;
	bool lost;
	u64 pad_offset;
	unsigned int pads; /* a run of them is one line */
	struct text_buffer buffer;
};

static char *start_line(struct dump *dump, u64 offset, const u8 *bytes, size_t size)
{
	char *at = put_hex(stpcpy(text_buffer__reserve(&dump->buffer), ".  "), offset, 8, '0');

	*at++ = ':';
	memset(at, ' ', BYTES_WIDTH);
	for (size_t i = 0; i < size; i++) {
		at[3 * i + 2] = "0123456789abcdef"[bytes[i] >> 4];
		at[3 * i + 3] = "0123456789abcdef"[bytes[i] & 15];
	}
	return at + BYTES_WIDTH;
}

static void print_pads(struct dump *dump)
{
	static const u8 pads[PACKET_MAX_SIZE];

	if (dump->pads)
		text_buffer__commit(&dump->buffer,
				    stpcpy(start_line(dump, dump->pad_offset, pads, dump->pads),
					   "PAD\n"));
	dump->pads = 0;
}

static void select_stream(struct dump *dump, const struct span *span)
{
	if (dump->stream == span->stream)
		return;
	print_pads(dump);
	dump->stream = span->stream;
	text_buffer__printf(&dump->buffer, "# stream %u", span->stream);
	if (span->cpu >= 0)
		text_buffer__printf(&dump->buffer, ", CPU %d", span->cpu);
	if (span->tid >= 0)
		text_buffer__printf(&dump->buffer, ", thread %d", span->tid);
	text_buffer__puts(&dump->buffer, "\n");
}

static void print_packet(struct packets_reader *reader, const struct span *span, u64 offset,
			 const u8 *bytes, const struct packet *packet)
{
	struct dump *dump = container_of(reader, struct dump, reader);
	char *end;

	select_stream(dump, span);
	dump->lost |= packet->type == PACKET_BAD || packet->type == PACKET_OVF;
	if (*bytes || dump->pads == PACKET_MAX_SIZE)
		print_pads(dump);
	if (!*bytes) {
		dump->pad_offset = offset - dump->pads++;
		return;
	}
	end = start_line(dump, offset, bytes, packet->size);
	end += packet__describe(packet, end);
	*end++ = '\n';
	text_buffer__commit(&dump->buffer, end);
}

static void print_note(struct packets_reader *reader, const struct span *span,
		       enum packets_note note)
{
	static const char *const notes[] = {
		[NOTE_LOST_TRACE] = "# trace was lost here\n",
		[NOTE_LOST_SIDEBAND] = "# sideband records were lost\n",
		[NOTE_NEW_PIECE] = "# a new piece of trace\n",
		[NOTE_CUT_PACKET] = "# the trace ends inside a packet\n",
	};
	struct dump *dump = container_of(reader, struct dump, reader);

	if (note == NOTE_END_OF_ROUND) {
		text_buffer__flush(&dump->buffer);
		reader->done = fflush(dump->buffer.out) || ferror(dump->buffer.out);
		return;
	}
	dump->lost |= note != NOTE_NEW_PIECE;
	if (span)
		select_stream(dump, span);
	print_pads(dump);
	text_buffer__puts(&dump->buffer, notes[note]);
}

int dump__print(FILE *out, struct source *source, bool *exact, struct rtit_error *error)
{
	struct dump *dump = calloc(1, sizeof(*dump));
	int err;

	if (!dump)
		return error__no_memory(error);
	dump->reader = (struct packets_reader){ .packet = print_packet, .note = print_note };
	dump->stream = -1;
	dump->buffer.out = out;
	err = packets__read(source, &dump->reader, error);
	print_pads(dump);
	if (source__incomplete(source))
		text_buffer__puts(&dump->buffer,
				  "# partial result: not all of the trace was read\n");
	text_buffer__flush(&dump->buffer);
	*exact = !dump->lost && !source__incomplete(source) &&
		 source_status__is_exact(source__status(source));
	free(dump);
	return err;
}

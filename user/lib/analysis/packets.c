// SPDX-License-Identifier: GPL-2.0
#include "analysis/packets.h"
#include "packet/errata.h"
#include "packet/joiner.h"
#include "util/vec.h"

struct packet_stream {
	struct packets_reader *reader;
	struct span span; /* the latest, of which only the names are used */
	struct packet_context context;
	struct joiner joiner;
	u64 offset;
};

struct streams {
	VEC(struct packet_stream) all;
};

static size_t read_packets(void *context, const u8 *bytes, size_t size, bool *paused)
{
	struct packet_stream *stream = context;
	struct packets_reader *reader = stream->reader;
	struct packet packet;
	size_t at = 0;

	for (; !reader->done && packet__parse(&stream->context, bytes + at, size - at, &packet);
	     at += packet.size)
		reader->packet(reader, &stream->span, stream->offset + at, bytes + at, &packet);
	stream->offset += at;
	*paused = reader->done;
	return at;
}

static void end_stream(struct packet_stream *stream)
{
	struct span at = stream->span;

	at.offset = stream->offset;
	if (stream->joiner.nr_held && !stream->reader->done)
		stream->reader->note(stream->reader, &at, NOTE_CUT_PACKET);
	stream->joiner.nr_held = 0;
	stream->context.bip_size = 0;
}

static int read_span(struct streams *streams, struct source *source, struct packets_reader *reader,
		     const struct span *span)
{
	struct packet_stream *stream;

	while (streams->all.len <= span->stream)
		if (!vec_push(&streams->all))
			return -ENOMEM;
	stream = &streams->all.items[span->stream];
	stream->reader = reader;
	stream->span = *span;
	stream->context.errata = errata__of(&source__config(source)->cpu);
	if (span->lost || span->restart) {
		end_stream(stream);
		reader->note(reader, span, span->lost ? NOTE_LOST_TRACE : NOTE_NEW_PIECE);
	}
	stream->offset = span->offset - stream->joiner.nr_held;
	joiner__feed(&stream->joiner, span->data, span->size, read_packets, stream);
	return 0;
}

int packets__read(struct source *source, struct packets_reader *reader, struct rtit_error *error)
{
	struct streams streams = {};
	struct round round = {};
	bool given_up = false;
	int err = 0;

	while (!err && !round.last && !reader->done && !given_up) {
		err = source__next(source, -1, &round, error);
		if (err)
			break;
		for (size_t i = 0; i < round.nr_spans; i++) {
			given_up = given_up || source__give_up(source);
			if (!err && !reader->done && !given_up &&
			    read_span(&streams, source, reader, &round.spans[i]))
				err = error__no_memory(error);
			source__release(source, &round.spans[i]);
		}
		if (round.lost_sideband)
			reader->note(reader, NULL, NOTE_LOST_SIDEBAND);
		reader->note(reader, NULL, NOTE_END_OF_ROUND);
		if (round.settled)
			machine__forget(source__machine(source), round.settled);
	}
	vec_for_each(stream, &streams.all)
		end_stream(stream);
	vec_free(&streams.all);
	return err;
}

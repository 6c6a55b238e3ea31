// SPDX-License-Identifier: GPL-2.0
/* Perfetto's trace: a Trace message for each packet, since messages in a row merge into one. */
#include "util/escape.h"
#include "export/perfetto.pb-c.h"
#include "export/timeline.h"
#include "export/text_buffer.h"
#include "util/map.h"

#define SEQ_INCREMENTAL_STATE_CLEARED 1
#define SEQ_NEEDS_INCREMENTAL_STATE   2

/* Above those of threads, which are their tracks' IDs. */
#define NOTES_UUID	  BIT(32)
#define PROCESS_UUID(pid) (BIT(33) + (u32)(pid))

struct perfetto {
	struct slice_writer slices;
	ProtobufCBuffer appender;
	struct map names; /* the number of each function's name, by the function */
	bool has_notes;
	int err;
	struct text_buffer buffer;
};

static struct perfetto *perfetto_of(struct slice_writer *writer)
{
	return container_of(writer, struct perfetto, slices);
}

static void append(ProtobufCBuffer *buffer, size_t size, const u8 *bytes)
{
	text_buffer__write(&container_of(buffer, struct perfetto, appender)->buffer,
			   (const char *)bytes, size);
}

static void put(struct perfetto *perfetto, Perfetto__TracePacket *packet)
{
	Perfetto__Trace trace = PERFETTO__TRACE__INIT;

	packet->trusted_packet_sequence_id = 1;
	trace.n_packet = 1;
	trace.packet = &packet;
	perfetto__trace__pack_to_buffer(&trace, &perfetto->appender);
}

static void put_descriptor(struct perfetto *perfetto, Perfetto__TrackDescriptor *descriptor)
{
	Perfetto__TracePacket packet = PERFETTO__TRACE_PACKET__INIT;

	packet.track_descriptor = descriptor;
	put(perfetto, &packet);
}

static void put_process(struct perfetto *perfetto, s32 pid, char *name)
{
	Perfetto__TrackDescriptor descriptor = PERFETTO__TRACK_DESCRIPTOR__INIT;
	Perfetto__ProcessDescriptor process = PERFETTO__PROCESS_DESCRIPTOR__INIT;

	process.pid = pid;
	process.process_name = name;
	descriptor.uuid = PROCESS_UUID(pid);
	descriptor.process = &process;
	put_descriptor(perfetto, &descriptor);
}

static void put_track(struct slice_writer *writer, const struct track *track)
{
	Perfetto__TrackDescriptor descriptor = PERFETTO__TRACK_DESCRIPTOR__INIT;
	Perfetto__ThreadDescriptor thread = PERFETTO__THREAD_DESCRIPTOR__INIT;
	char *name = escape__terminal(track->tid < 0 ? "unknown thread" : track->comm);
	struct perfetto *perfetto = perfetto_of(writer);

	if (!name) {
		perfetto->err = -ENOMEM;
		return;
	}
	descriptor.uuid = track->id;
	/* Each CPU has an idle thread, and they all have one ID. */
	if (track->tid > 0) {
		thread.pid = track->pid > 0 ? track->pid : track->tid;
		thread.tid = track->tid;
		thread.thread_name = name;
		descriptor.thread = &thread;
		if (thread.pid == thread.tid)
			put_process(perfetto, thread.pid, name);
	} else {
		descriptor.name = name;
	}
	put_descriptor(perfetto, &descriptor);
	free(name);
}

/* @name is a new one that @event refers to, or NULL. */
static void put_track_event(struct perfetto *perfetto, u64 time, Perfetto__TrackEvent *event,
			    Perfetto__EventName *name)
{
	Perfetto__InternedData interned = PERFETTO__INTERNED_DATA__INIT;
	Perfetto__TracePacket packet = PERFETTO__TRACE_PACKET__INIT;

	interned.event_names = name;
	packet.interned_data = name ? &interned : NULL;
	packet.has_timestamp = true;
	packet.timestamp = time;
	packet.track_event = event;
	packet.has_sequence_flags = event->has_name_iid;
	packet.sequence_flags = SEQ_NEEDS_INCREMENTAL_STATE;
	put(perfetto, &packet);
}

static Perfetto__TrackEvent event_on(const struct slice_event *slice,
				     Perfetto__TrackEvent__Type type)
{
	Perfetto__TrackEvent event = PERFETTO__TRACK_EVENT__INIT;

	event.track_uuid = slice->track->id;
	event.type = type;
	return event;
}

/* A function's name is written once, with its first slice. */
static void put_begin(struct perfetto *perfetto, const struct slice_event *slice)
{
	Perfetto__TrackEvent event = event_on(slice, PERFETTO__TRACK_EVENT__TYPE__TYPE_SLICE_BEGIN);
	Perfetto__EventName name = PERFETTO__EVENT_NAME__INIT;
	u64 key = (uintptr_t)slice->function;

	name.iid = (uintptr_t)map__get(&perfetto->names, key);
	if (!name.iid) {
		name.iid = perfetto->names.len + 1;
		name.name = text__label(slice->function);
		if (!name.name || map__put(&perfetto->names, key, (void *)(uintptr_t)name.iid))
			perfetto->err = -ENOMEM;
	}
	event.has_name_iid = true;
	event.name_iid = name.iid;
	put_track_event(perfetto, slice->time, &event, name.name ? &name : NULL);
	free(name.name);
}

static void put_end(struct perfetto *perfetto, const struct slice_event *slice)
{
	Perfetto__TrackEvent event = event_on(slice, PERFETTO__TRACK_EVENT__TYPE__TYPE_SLICE_END);

	put_track_event(perfetto, slice->time, &event, NULL);
}

static void put_mark(struct perfetto *perfetto, const struct slice_event *slice)
{
	Perfetto__TrackEvent event = event_on(slice, PERFETTO__TRACK_EVENT__TYPE__TYPE_INSTANT);
	Perfetto__DebugAnnotation detail = PERFETTO__DEBUG_ANNOTATION__INIT;
	struct short_text name = slice_event__name(slice);

	if (slice->kind == SLICE_PTWRITE) {
		detail.name = "value";
		detail.has_uint_value = true;
		detail.uint_value = slice->value;
	} else {
		detail.name = "cause";
		detail.string_value = (char *)flow_error__explain(slice->value, NULL);
	}
	event.name = name.text;
	event.debug_annotations = &detail;
	put_track_event(perfetto, slice->time, &event, NULL);
}

static void put_event(struct slice_writer *writer, const struct slice_event *slice)
{
	if (slice->kind == SLICE_BEGIN)
		put_begin(perfetto_of(writer), slice);
	else if (slice->kind == SLICE_END)
		put_end(perfetto_of(writer), slice);
	else
		put_mark(perfetto_of(writer), slice);
}

static void put_note(struct slice_writer *writer, const struct track *track, u64 time,
		     const char *text)
{
	Perfetto__TrackDescriptor descriptor = PERFETTO__TRACK_DESCRIPTOR__INIT;
	Perfetto__TrackEvent event = PERFETTO__TRACK_EVENT__INIT;
	struct perfetto *perfetto = perfetto_of(writer);

	if (!track && !perfetto->has_notes) {
		descriptor.uuid = NOTES_UUID;
		descriptor.name = "rtit";
		put_descriptor(perfetto, &descriptor);
		perfetto->has_notes = true;
	}
	event.type = PERFETTO__TRACK_EVENT__TYPE__TYPE_INSTANT;
	event.track_uuid = track ? track->id : NOTES_UUID;
	event.name = escape__terminal(text);
	perfetto->err = event.name ? perfetto->err : -ENOMEM;
	put_track_event(perfetto, time, &event, NULL);
	free(event.name);
}

static struct slice_writer *perfetto_open(FILE *out)
{
	Perfetto__TracePacket first = PERFETTO__TRACE_PACKET__INIT;
	struct perfetto *perfetto = calloc(1, sizeof(*perfetto));

	if (!perfetto)
		return NULL;
	perfetto->slices = (struct slice_writer){ put_track, put_event };
	perfetto->appender.append = append;
	perfetto->buffer.out = out;
	first.has_sequence_flags = true;
	first.sequence_flags = SEQ_INCREMENTAL_STATE_CLEARED;
	put(perfetto, &first);
	return &perfetto->slices;
}

static int perfetto_close(struct slice_writer *writer,
			  const struct timeline_totals *totals __maybe_unused)
{
	struct perfetto *perfetto = perfetto_of(writer);
	int err = perfetto->err;

	text_buffer__flush(&perfetto->buffer);
	map__free(&perfetto->names, NULL);
	free(perfetto);
	return err;
}

const struct timeline_format perfetto_format = { "perfetto", true, perfetto_open, put_note,
						 perfetto_close };

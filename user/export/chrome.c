// SPDX-License-Identifier: GPL-2.0
/* Chrome's JSON trace format, whose times are microseconds. */
#include <inttypes.h>
#include "util/escape.h"
#include "export/timeline.h"
#include "export/text_buffer.h"
#include "util/map.h"

/* Above any that Linux gives: for the tracks of idle and unknown threads. */
#define SPARE_TIDS (1U << 30)

struct chrome {
	struct slice_writer slices;
	struct map names; /* quoted, by the function */
	bool has_events;
	int err;
	struct text_buffer buffer;
};

static struct chrome *chrome_of(struct slice_writer *writer)
{
	return container_of(writer, struct chrome, slices);
}

/* Takes @text, which may be NULL, and returns it as JSON for the caller to free, or NULL. */
static char *quote(struct chrome *chrome, char *text)
{
	json_t *string = text ? json_string(text) : NULL;
	char *quoted = json_dumps(string, JSON_ENCODE_ANY);

	json_decref(string);
	free(text);
	chrome->err = quoted ? chrome->err : -ENOMEM;
	return quoted;
}

/* An event's common members, with its brace left open. @track may be NULL. */
static void put_head(struct chrome *chrome, char phase, const struct track *track, u64 time)
{
	bool known = track && track->tid > 0;
	char *at = text_buffer__reserve(&chrome->buffer);

	at = stpcpy(at, chrome->has_events ? ",\n{\"ph\":\"" : "\n{\"ph\":\"");
	*at++ = phase;
	at = stpcpy(at, "\",\"pid\":");
	at = put_decimal(at, !known ? 0 : track->pid > 0 ? track->pid : track->tid, 0, 0);
	at = stpcpy(at, ",\"tid\":");
	at = put_decimal(at, known ? (u32)track->tid : SPARE_TIDS + (track ? track->id : 0), 0, 0);
	at = put_decimal(stpcpy(at, ",\"ts\":"), time / 1000, 0, 0);
	text_buffer__commit(&chrome->buffer, put_decimal(stpcpy(at, "."), time % 1000, 3, '0'));
	chrome->has_events = true;
}

static void put_tail(struct chrome *chrome, const char *before, const char *quoted,
		     const char *after)
{
	text_buffer__puts(&chrome->buffer, before);
	text_buffer__puts(&chrome->buffer, quoted ?: "null");
	text_buffer__puts(&chrome->buffer, after);
}

static void put_track(struct slice_writer *writer, const struct track *track)
{
	struct chrome *chrome = chrome_of(writer);
	char *name = quote(chrome,
			   escape__terminal(track->tid < 0 ? "unknown thread" : track->comm));

	put_head(chrome, 'M', track, 0);
	put_tail(chrome, ",\"name\":\"thread_name\",\"args\":{\"name\":", name, "}}");
	if (track->tid > 0 && track->pid == track->tid) {
		put_head(chrome, 'M', track, 0);
		put_tail(chrome, ",\"name\":\"process_name\",\"args\":{\"name\":", name, "}}");
	}
	free(name);
}

static const char *name_of(struct chrome *chrome, const struct function *function)
{
	char *name = map__get(&chrome->names, (uintptr_t)function);

	if (name)
		return name;
	name = quote(chrome, text__label(function));
	if (name && !map__put(&chrome->names, (uintptr_t)function, name))
		return name;
	chrome->err = -ENOMEM;
	free(name);
	return NULL;
}

static void put_event(struct slice_writer *writer, const struct slice_event *event)
{
	static const char phases[] = {
		[SLICE_BEGIN] = 'B', [SLICE_END] = 'E', [SLICE_PTWRITE] = 'i', [SLICE_GAP] = 'i'
	};
	struct chrome *chrome = chrome_of(writer);

	put_head(chrome, phases[event->kind], event->track, event->time);
	if (event->kind == SLICE_BEGIN)
		put_tail(chrome, ",\"name\":", name_of(chrome, event->function), "}");
	else if (event->kind == SLICE_END)
		text_buffer__puts(&chrome->buffer, "}");
	else
		put_tail(chrome, ",\"s\":\"t\",\"name\":\"", slice_event__name(event).text, "\"}");
}

static void put_note(struct slice_writer *writer, const struct track *track, u64 time,
		     const char *text)
{
	struct chrome *chrome = chrome_of(writer);
	char *name = quote(chrome, escape__terminal(text));

	put_head(chrome, 'i', track, time);
	put_tail(chrome, track ? ",\"s\":\"t\",\"name\":" : ",\"s\":\"g\",\"name\":", name, "}");
	free(name);
}

static struct slice_writer *chrome_open(FILE *out)
{
	struct chrome *chrome = calloc(1, sizeof(*chrome));

	if (!chrome)
		return NULL;
	chrome->slices = (struct slice_writer){ put_track, put_event };
	chrome->buffer.out = out;
	text_buffer__puts(&chrome->buffer, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
	return &chrome->slices;
}

static int chrome_close(struct slice_writer *writer, const struct timeline_totals *totals)
{
	struct chrome *chrome = chrome_of(writer);
	int err = chrome->err;

	text_buffer__printf(&chrome->buffer, "\n],\"exact\":%s,\"instructions\":%" PRIu64 "}\n",
			    totals->exact ? "true" : "false", totals->instructions);
	text_buffer__flush(&chrome->buffer);
	map__free(&chrome->names, free);
	free(chrome);
	return err;
}

const struct timeline_format chrome_format = { "json", false, chrome_open, put_note, chrome_close };

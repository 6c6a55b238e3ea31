// SPDX-License-Identifier: GPL-2.0
#include <x86intrin.h>
#include "clock/clock.h"
#include "trigger/journal.h"

/* A volume holds as many bytes as the trace buffers, within these bounds. */
#define LEAST_LIMIT BIT(18)
#define MOST_LIMIT  BIT(26)

static int append(void *context, const struct perf_event_header *record)
{
	struct journal *journal = context;
	struct volume *volume = &journal->newer;
	struct sideband event;

	/* A description has no time, but its files are needed for as long as its volume. */
	if (journal->pins &&
	    record__to_mapping_or_fork(record, &journal->capture->meta.events, &event)) {
		event.time = journal__now(journal);
		pins__note(journal->pins, &event);
	}
	if (volume->size + record->size > volume->room) {
		size_t room = volume->room + volume->room / 2 + PERF_MAX_RECORD_SIZE;
		u8 *records = realloc(volume->records, room);

		if (!records)
			return -ENOMEM;
		volume->records = records;
		volume->room = room;
	}
	memcpy(volume->records + volume->size, record, record->size);
	volume->size += record->size;
	return 0;
}

/* Keep each CPU's last switch record: a thread may stay on a CPU longer than a volume lasts. */
static int keep_switch(struct journal *journal, s32 cpu, const struct perf_event_header *record)
{
	void *last = map__get(&journal->switches, cpu);

	if (!last) {
		last = malloc(MAX_SWITCH_SIZE);
		if (!last || map__put(&journal->switches, cpu, last)) {
			free(last);
			return -ENOMEM;
		}
	}
	memcpy(last, record, MIN(record->size, MAX_SWITCH_SIZE));
	return 0;
}

static int follow(struct journal *journal, const struct sideband *event,
		  const struct perf_event_header *record)
{
	if (event->kind == SIDEBAND_SWITCH_IN || event->kind == SIDEBAND_SWITCH_OUT)
		return keep_switch(journal, event->cpu, record);
	if (!journal->capture->options.pid || event->pid != event->tid)
		return 0;
	if (event->kind == SIDEBAND_EXIT)
		map__remove(&journal->children, event->pid);
	if (event->kind == SIDEBAND_FORK)
		return map__put(&journal->children, event->pid, (void *)(uintptr_t)event->pid);
	return 0;
}

static int take_record(void *context, const struct perf_event_header *header)
{
	struct record record = record__at(header);
	struct journal *journal = context;
	struct sideband event;
	struct stamp stamp;

	if (record.type == PERF_RECORD_SAMPLE ||
	    record__take_stamp(&record, &journal->capture->meta.events, &stamp))
		return 0;
	if (record.type == PERF_RECORD_AUX) {
		cursor__take(&record.body, 2 * sizeof(u64));
		if (!(cursor__get(&record.body, u64) & PERF_AUX_FLAG_TRUNCATED))
			return 0;
	}
	if (record.type == PERF_RECORD_LOST || record.type == PERF_RECORD_AUX)
		return append(journal, header);
	if (record__to_sideband(&record, &stamp, &event) <= 0)
		return 0;
	return follow(journal, &event, header) ?: append(journal, header);
}

u64 journal__now(const struct journal *journal)
{
	return tsc_to_time(&journal->capture->meta.time, __rdtsc());
}

int journal__init(struct journal *journal, struct capture *capture, bool pins_files)
{
	const struct capture_sink sink = { .record = append, .context = journal };
	int err;

	*journal = (struct journal){
		.sink = { .record = take_record, .context = journal },
		.capture = capture,
		.pins = pins_files ? pins__new("") : NULL,
		.limit = MIN(MAX(capture->rings.len * capture__history_size(capture), LEAST_LIMIT),
			     MOST_LIMIT),
	};
	err = pins_files && !journal->pins ? -ENOMEM : capture__describe(capture, &sink);
	journal->newer.described = journal->newer.size;
	journal->newer.since = journal__now(journal);
	return err;
}

static int describe(struct journal *journal, const struct capture_sink *sink)
{
	struct capture *capture = journal->capture;
	const void *item;
	int err;

	/* By now the target has called exec. */
	capture->options.on_exec = false;
	err = capture__describe(capture, sink);
	for (size_t cursor = 0; !err && (item = map__next(&journal->children, &cursor));)
		err = capture__describe_process(capture, sink, (s32)(uintptr_t)item);
	for (size_t cursor = 0; !err && (item = map__next(&journal->switches, &cursor));)
		err = append(sink->context, item);
	return err;
}

int journal__trim(struct journal *journal)
{
	struct volume fresh = { .records = journal->older.records, .room = journal->older.room };
	const struct capture_sink sink = { .record = append, .context = journal };
	int err;

	if (journal->newer.size - journal->newer.described < journal->limit)
		return 0;
	if (journal->pins)
		pins__expire(journal->pins, journal->newer.began);
	fresh.began = journal__now(journal);
	journal->older = journal->newer;
	journal->newer = fresh;
	err = describe(journal, &sink);
	journal->newer.described = journal->newer.size;
	journal->newer.since = journal__now(journal);
	return err;
}

static int replay(const struct volume *volume, size_t at, record_handler *handle, void *context)
{
	return records__for_each(volume->records, at, volume->size, handle, context);
}

int journal__replay(const struct journal *journal, record_handler *handle, void *context)
{
	return replay(&journal->older, 0, handle, context) ?:
		       replay(&journal->newer, journal->older.size ? journal->newer.described : 0,
			      handle, context);
}

u64 journal__since(const struct journal *journal)
{
	return journal->older.size ? journal->older.since : journal->newer.since;
}

void journal__free(struct journal *journal)
{
	pins__free(journal->pins);
	free(journal->older.records);
	free(journal->newer.records);
	map__free(&journal->children, NULL);
	map__free(&journal->switches, free);
}

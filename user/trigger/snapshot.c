// SPDX-License-Identifier: GPL-2.0
/*
 * A ring holds the last bytes written to it, whether or not they have been read. A snapshot starts
 * at the first PSB that is covered by the journal's sideband and comes after the last gap, because
 * a gap in an overwrite-mode ring is not visible in the trace.
 */
#include <x86intrin.h>
#include "clock/clock.h"
#include "image/host.h"
#include "packet/packet.h"
#include "perfdata/writer.h"
#include "trigger/snapshot.h"
#include "trigger/unwinder.h"

#define CLOCK_ERROR_NS 100000
/* No processor writes this many PAD packets in a row. */
#define UNUSED_SIZE 1024

/* Where the trigger's thread has been on one CPU. */
struct visit {
	u64 first; /* the time of the CPU's oldest trace in the snapshot, or TIME_NEVER */
	u64 arrived;
	bool present;
};

struct snapshot {
	struct snapshot_request *request;
	const struct journal *journal;
	struct capture *capture;
	struct trigger_mark *mark;
	struct writer writer;
	u64 floor; /* the start of the journal, or the time of the last gap */
	bool wrapped; /* some ring has overwritten trace */
	u64 now_tsc;
	size_t size; /* of what is kept of each ring */
	u8 *copy; /* of one ring, oldest byte first */
	size_t *starts; /* in that copy, by ring */
	struct visit *visits; /* by CPU */
};

static bool stamp_of(const struct snapshot *snapshot, const struct perf_event_header *header,
		     struct stamp *stamp)
{
	struct record record = record__at(header);

	return !record__take_stamp(&record, &snapshot->capture->meta.events, stamp);
}

static bool is_loss(const struct perf_event_header *record)
{
	return record->type == PERF_RECORD_AUX || record->type == PERF_RECORD_LOST;
}

/* Ignore the gap that the freeze itself makes just after the trigger, allowing for clock error. */
static int raise_floor(void *context, const struct perf_event_header *record)
{
	struct snapshot *snapshot = context;
	struct stamp stamp;

	if (is_loss(record) && stamp_of(snapshot, record, &stamp) &&
	    stamp.time + CLOCK_ERROR_NS < snapshot->mark->time)
		snapshot->floor = MAX(snapshot->floor, stamp.time);
	return 0;
}

static void copy_ring(struct snapshot *snapshot, const struct ring *ring)
{
	size_t start = (ring->head - snapshot->size) & (ring->aux_size - 1);
	size_t first = MIN(snapshot->size, ring->aux_size - start);

	memcpy(mempcpy(snapshot->copy, ring->aux + start, first), ring->aux,
	       snapshot->size - first);
}

/*
 * Find where the copied ring's trace should start, and return the time there. rtit.ko resumes with
 * a PSB. intel_pt does not, so trace after a pause can be decoded only from the last PSB before it.
 */
static u64 find_start(const struct snapshot *snapshot, size_t size, size_t *start)
{
	u64 floor = snapshot->capture->pmu.is_rtit ? snapshot->mark->since : snapshot->floor;
	u64 first = TIME_NEVER;
	struct trace_config config;

	meta__trace_config(&snapshot->capture->meta, &config);
	*start = size;
	for (size_t at = 0; at < size; at += PSB_SIZE) {
		bool found;
		u64 time;

		at += packet__find_psb(snapshot->copy + at, size - at, &found);
		if (!found)
			break;
		time = psb__time(&config, snapshot->now_tsc, snapshot->copy + at, size - at);
		if (time < floor)
			continue;
		if (first != TIME_NEVER && time > snapshot->mark->since)
			break;
		first = time;
		*start = at;
	}
	return first;
}

/* If the thread ran on a CPU before that CPU's oldest trace, its complete history starts later. */
static void note_absence(struct trigger_mark *mark, const struct visit *visit, u64 until)
{
	if (visit->arrived < visit->first)
		mark->since = MAX(mark->since, MIN(until, visit->first));
}

static int follow_thread(void *context, const struct perf_event_header *record)
{
	struct snapshot *snapshot = context;
	struct visit *visit;
	struct stamp stamp;

	if ((record->type != PERF_RECORD_SWITCH && record->type != PERF_RECORD_SWITCH_CPU_WIDE) ||
	    !stamp_of(snapshot, record, &stamp) || stamp.tid != snapshot->mark->tid ||
	    stamp.time > snapshot->mark->time || (u32)stamp.cpu >= CAPTURE_MAX_CPUS)
		return 0;
	visit = &snapshot->visits[stamp.cpu];
	visit->present = !(record->misc & PERF_RECORD_MISC_SWITCH_OUT);
	if (visit->present)
		visit->arrived = stamp.time;
	else
		note_absence(snapshot->mark, visit, stamp.time);
	return 0;
}

static bool is_unused(const u8 *bytes, size_t size)
{
	return !bytes[0] && !memcmp(bytes, bytes + 1, size - 1);
}

static void survey(struct snapshot *snapshot)
{
	struct capture *capture = snapshot->capture;
	struct trigger_mark *mark = snapshot->mark;

	journal__replay(snapshot->journal, raise_floor, snapshot);
	mark->since = MAX(snapshot->floor, snapshot->request->resumed);
	for (size_t cpu = 0; cpu < CAPTURE_MAX_CPUS; cpu++)
		snapshot->visits[cpu].first = TIME_NEVER;
	for (size_t i = 0; i < capture->rings.len; i++) {
		struct ring *ring = &capture->rings.items[i];
		u64 first;

		if (!ring->aux)
			continue;
		ring__read_head(ring);
		copy_ring(snapshot, ring);
		first = find_start(snapshot, snapshot->size, &snapshot->starts[i]);
		snapshot->wrapped |= !is_unused(snapshot->copy, MIN(snapshot->size, UNUSED_SIZE));
		if (ring->cpu >= 0)
			snapshot->visits[ring->cpu].first = first;
	}
	if (!capture->meta.per_cpu)
		return;
	journal__replay(snapshot->journal, follow_thread, snapshot);
	for (size_t cpu = 0; cpu < CAPTURE_MAX_CPUS; cpu++)
		if (snapshot->visits[cpu].present)
			note_absence(mark, &snapshot->visits[cpu], mark->time);
}

static int write_record(void *context, const struct perf_event_header *record)
{
	if (!is_loss(record))
		writer__add_record(context, record);
	return 0;
}

static void write_trace(struct snapshot *snapshot)
{
	for (size_t i = 0; i < snapshot->capture->rings.len; i++) {
		const struct ring *ring = &snapshot->capture->rings.items[i];
		const struct iovec piece = { snapshot->copy + snapshot->starts[i],
					     snapshot->size - snapshot->starts[i] };
		const struct perf_auxtrace aux = {
			.reference = snapshot->now_tsc,
			.idx = i,
			.tid = ring->tid,
			.cpu = ring->cpu,
		};

		if (!ring->aux || !piece.iov_len)
			continue;
		copy_ring(snapshot, ring);
		writer__add_trace(&snapshot->writer, aux, &piece, 1);
	}
}

static bool has_frames(const struct stack_notes *notes, s32 tid)
{
	vec_for_each(note, notes)
		if ((*note)->tid == tid && (*note)->nr_frames)
			return true;
	return false;
}

static int add_stacks(const struct snapshot *snapshot, struct stack_notes *notes)
{
	const struct snapshot_request *request = snapshot->request;
	const struct trigger_mark *mark = snapshot->mark;
	const struct stack_note *own;
	struct unwinder *unwinder;
	int err = 0;

	if (!request->unwinds || !(request->attached || request->resumed || snapshot->wrapped))
		return 0;
	unwinder = unwinder__new(snapshot->journal);
	if (!unwinder)
		return -ENOMEM;
	if (request->copy) {
		own = unwinder__copy(unwinder, mark, request->copy);
		err = stack_notes__add(notes, own, stack_note__size(own));
	}
	err = err   ?:
		      unwinder__add_stacks(unwinder, mark->pid, request->copy ? mark->tid : 0,
					   notes);
	unwinder__free(unwinder);
	vec_for_each(note, request->earlier)
		if (!err && (*note)->pid == mark->pid && !has_frames(notes, (*note)->tid))
			err = stack_notes__add(notes, *note, stack_note__size(*note));
	return err;
}

static int write_file(struct snapshot *snapshot, const char *path, struct rtit_error *error)
{
	const struct meta *original = &snapshot->capture->meta;
	bool kernel = snapshot->capture->kernel_tracking;
	struct writer *writer = &snapshot->writer;
	struct meta meta = *original;
	int err;

	/* The copy shares the events and the filter, and has files of its own. */
	memset(&meta.vdsos, 0, sizeof(meta.vdsos));
	memset(&meta.files, 0, sizeof(meta.files));
	memset(&meta.stacks, 0, sizeof(meta.stacks));
	meta.snapshot = true;
	meta.mark = *snapshot->mark;
	meta.has_mark = true;
	meta.monotonic_offset = host__monotonic_offset(&meta.time);
	err = add_stacks(snapshot, &meta.stacks) || meta__add_host(&meta, kernel) ?
		      error__no_memory(error) :
		      writer__open(writer, path, kernel, &meta, error);
	snapshot->request->recording = meta.recording;
	/* Ignore a failure: the decoder will report that the kernel's text is missing. */
	if (!err && writer->destination.kcore_dir)
		host__save_kernel(writer->destination.kcore_dir, error);
	if (!err) {
		journal__replay(snapshot->journal, write_record, writer);
		write_trace(snapshot);
		err = writer__finish(writer, error);
	}
	writer__close(writer);
	memset(&meta.events, 0, sizeof(meta.events));
	meta.filter = NULL;
	meta__free(&meta);
	return err;
}

int snapshot__write(struct snapshot_request *request, const char *path, struct rtit_error *error)
{
	const struct journal *journal = request->journal;
	struct snapshot snapshot = {
		.request = request,
		.journal = journal,
		.capture = journal->capture,
		.mark = request->mark,
		.floor = journal__since(journal),
		.now_tsc = __rdtsc(),
		.size = capture__history_size(journal->capture),
		.copy = malloc(capture__history_size(journal->capture)),
		.starts = calloc(journal->capture->rings.len, sizeof(size_t)),
		.visits = calloc(CAPTURE_MAX_CPUS, sizeof(struct visit)),
	};
	int err;

	if (snapshot.copy && snapshot.starts && snapshot.visits) {
		survey(&snapshot);
		err = write_file(&snapshot, path, error);
	} else {
		err = error__no_memory(error);
	}
	free(snapshot.copy);
	free(snapshot.starts);
	free(snapshot.visits);
	return err;
}

// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>
#include "perfdata/record.h"
#include "uapi/rtit.h"

#define SAMPLE_ID_FIELDS                                                               \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)
#define SAMPLE_BRANCH_COUNTERS BIT(19) /* Linux 6.8 */

struct record record__at(const void *header)
{
	struct perf_event_header copy;

	memcpy(&copy, header, sizeof(copy));
	return (struct record){
		.type = copy.type,
		.misc = copy.misc,
		.body = { .at = (const u8 *)header + sizeof(copy),
			  .left = copy.size - sizeof(copy) },
	};
}

/* The size of those of @fields that are in @present, each being a u64. */
static size_t fields_size(u64 present, u64 fields)
{
	return __builtin_popcountll(present & fields) * sizeof(u64);
}

static u64 get_if(struct cursor *cursor, u64 present)
{
	return present ? cursor__get(cursor, u64) : 0;
}

/*
 * Perf puts the ID in the same place for all events, so the first says where it is. The records
 * that a recorder synthesizes have ID 0, and the first event's layout.
 */
static const struct event *find_event(const struct events *events, struct cursor body, bool sample)
{
	const struct event *first = events->all.items[0];
	u64 type = first->attr.sample_type;
	size_t before = 0, after = sizeof(u64);

	if (!(type & PERF_SAMPLE_IDENTIFIER)) {
		if (!(type & PERF_SAMPLE_ID))
			return first;
		before = fields_size(type, PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
						   PERF_SAMPLE_ADDR);
		after += fields_size(type, PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU);
	}
	cursor__take(&body, sample ? before : body.left - after);
	return map__get(&events->by_id, cursor__get(&body, u64)) ?: first;
}

static int start_stamp(struct stamp *stamp, const struct events *events,
		       const struct record *record)
{
	if (!events->all.len)
		return -EBADMSG;
	*stamp = (struct stamp){
		.event = find_event(events, record->body, record->type == PERF_RECORD_SAMPLE),
		.cpu = -1,
		.pid = -1,
		.tid = -1,
	};
	return 0;
}

/* The fields that a sample and a sample ID share. */
static void get_stamp(struct cursor *cursor, u64 type, struct stamp *stamp)
{
	if (type & PERF_SAMPLE_TID) {
		stamp->pid = cursor__get(cursor, s32);
		stamp->tid = cursor__get(cursor, s32);
	}
	stamp->time = get_if(cursor, type & PERF_SAMPLE_TIME);
	if (stamp->time == TIME_NEVER)
		stamp->time = 0;
	cursor__take(cursor,
		     fields_size(type, PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID));
	if (type & PERF_SAMPLE_CPU)
		stamp->cpu = (s32)cursor__get(cursor, u64);
}

int record__take_stamp(struct record *record, const struct events *events, struct stamp *stamp)
{
	struct cursor end = record->body;
	u64 type;

	if (start_stamp(stamp, events, record))
		return -EBADMSG;
	type = stamp->event->attr.sample_id_all ? stamp->event->attr.sample_type : 0;
	record->body = cursor__split(&end, end.left - fields_size(type, SAMPLE_ID_FIELDS));
	get_stamp(&end, type & SAMPLE_ID_FIELDS, stamp);
	return end.overrun ? -EBADMSG : 0;
}

static void skip_read_values(struct cursor *cursor, u64 format)
{
	u64 count = format & PERF_FORMAT_GROUP ? cursor__get(cursor, u64) : 1;

	cursor__take(cursor, fields_size(format, PERF_FORMAT_TOTAL_TIME_ENABLED |
							 PERF_FORMAT_TOTAL_TIME_RUNNING));
	cursor__skip_array(cursor, count,
			   sizeof(u64) + fields_size(format, PERF_FORMAT_ID | PERF_FORMAT_LOST));
}

static void skip_branch_stack(struct cursor *cursor, u64 type)
{
	u64 count = cursor__get(cursor, u64);

	get_if(cursor, type & PERF_SAMPLE_BRANCH_HW_INDEX);
	cursor__skip_array(cursor, count,
			   sizeof(struct perf_branch_entry) +
				   fields_size(type, SAMPLE_BRANCH_COUNTERS));
}

static void skip_registers(struct cursor *cursor, u64 present, u64 mask)
{
	if (get_if(cursor, present) != PERF_SAMPLE_REGS_ABI_NONE)
		cursor__take(cursor, fields_size(mask, mask));
}

/* From after the period to before the trace, which is last. */
static void skip_to_aux(struct cursor *cursor, const struct perf_event_attr *attr)
{
	u64 type = attr->sample_type, stack;

	if (type & PERF_SAMPLE_READ)
		skip_read_values(cursor, attr->read_format);
	cursor__skip_array(cursor, get_if(cursor, type & PERF_SAMPLE_CALLCHAIN), sizeof(u64));
	if (type & PERF_SAMPLE_RAW)
		cursor__take(cursor, cursor__get(cursor, u32));
	if (type & PERF_SAMPLE_BRANCH_STACK)
		skip_branch_stack(cursor, attr->branch_sample_type);
	skip_registers(cursor, type & PERF_SAMPLE_REGS_USER, attr->sample_regs_user);
	stack = get_if(cursor, type & PERF_SAMPLE_STACK_USER);
	cursor__take(cursor, stack);
	get_if(cursor, stack);
	get_if(cursor, type & PERF_SAMPLE_WEIGHT_TYPE);
	cursor__take(cursor, fields_size(type, PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_TRANSACTION));
	skip_registers(cursor, type & PERF_SAMPLE_REGS_INTR, attr->sample_regs_intr);
	cursor__take(cursor, fields_size(type, PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_CGROUP |
						       PERF_SAMPLE_DATA_PAGE_SIZE |
						       PERF_SAMPLE_CODE_PAGE_SIZE));
}

int record__parse_sample(const struct record *record, const struct events *events,
			 struct stamp *stamp)
{
	struct cursor body = record->body;
	const struct perf_event_attr *attr;
	u64 type;

	if (start_stamp(stamp, events, record))
		return -EBADMSG;
	attr = &stamp->event->attr;
	type = attr->sample_type;
	get_if(&body, type & PERF_SAMPLE_IDENTIFIER);
	stamp->ip = get_if(&body, type & PERF_SAMPLE_IP);
	get_stamp(&body, type, stamp);
	stamp->period = type & PERF_SAMPLE_PERIOD ? cursor__get(&body, u64) : attr->sample_period;
	if (type & PERF_SAMPLE_AUX) {
		skip_to_aux(&body, attr);
		stamp->aux = cursor__split(&body, cursor__get(&body, u64));
	}
	return body.overrun ? -EBADMSG : 0;
}

static void get_task(struct cursor *body, struct sideband *sideband)
{
	sideband->pid = cursor__get(body, s32);
	sideband->tid = cursor__get(body, s32);
}

/* An MMAP2 record names its file by build ID, or else by device and inode. */
static void get_file_identity(struct cursor *body, u16 misc, struct sideband *sideband)
{
	struct cursor identity = cursor__split(body, 3 * sizeof(u64));
	struct build_id *id = &sideband->mmap.build_id;
	u32 first = cursor__get(&identity, u32);

	if (!(misc & PERF_RECORD_MISC_MMAP_BUILD_ID)) {
		sideband->mmap.device = makedev(first, cursor__get(&identity, u32));
		sideband->mmap.inode = cursor__get(&identity, u64);
	} else if (first <= BUILD_ID_MAX) {
		id->size = first;
		cursor__copy(&identity, id->bytes, id->size);
	}
}

static void get_mmap(struct cursor *body, const struct record *record, struct sideband *sideband)
{
	sideband->kind = SIDEBAND_MMAP;
	get_task(body, sideband);
	sideband->mmap.start = cursor__get(body, u64);
	sideband->mmap.size = cursor__get(body, u64);
	sideband->mmap.offset = cursor__get(body, u64);
	sideband->mmap.kernel = (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) ==
				PERF_RECORD_MISC_KERNEL;
	sideband->mmap.executable = !(record->misc & PERF_RECORD_MISC_MMAP_DATA);
	if (record->type == PERF_RECORD_MMAP2) {
		u32 protection;

		get_file_identity(body, record->misc, sideband);
		protection = cursor__get(body, u32);
		sideband->mmap.writable = protection & PROT_WRITE;
		/* perf leaves the protection out of its records for kernel mappings. */
		sideband->mmap.executable = protection & PROT_EXEC || sideband->mmap.kernel;
		cursor__take(body, sizeof(u32));
	}
	sideband->mmap.path = cursor__string(body);
}

static void get_fork_or_exit(struct cursor *body, const struct record *record,
			     struct sideband *sideband)
{
	u64 time;

	sideband->kind = record->type == PERF_RECORD_FORK ? SIDEBAND_FORK : SIDEBAND_EXIT;
	sideband->pid = cursor__get(body, s32);
	sideband->parent.pid = cursor__get(body, s32);
	sideband->tid = cursor__get(body, s32);
	sideband->parent.tid = cursor__get(body, s32);
	sideband->parent.synthesized = record->misc & PERF_RECORD_MISC_FORK_EXEC;
	/*
	 * Without a sample time, use the EXIT's own, or the thread would end before its trace
	 * begins.
	 */
	time = cursor__get(body, u64);
	if (sideband->kind == SIDEBAND_EXIT && !sideband->time)
		sideband->time = time;
}

static void get_switch(struct cursor *body, const struct record *record, struct sideband *sideband)
{
	sideband->kind = SIDEBAND_SWITCH_IN;
	if (!(record->misc & PERF_RECORD_MISC_SWITCH_OUT))
		return;
	sideband->preempted = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
	if (record->type == PERF_RECORD_SWITCH_CPU_WIDE)
		get_task(body, sideband);
	else
		sideband->kind = SIDEBAND_SWITCH_OUT;
}

static void get_text_poke(struct cursor *body, struct sideband *sideband)
{
	sideband->kind = SIDEBAND_TEXT_POKE;
	sideband->poke.address = cursor__get(body, u64);
	sideband->poke.old_size = cursor__get(body, u16);
	sideband->poke.new_size = cursor__get(body, u16);
	sideband->poke.old_bytes = cursor__take(body, sideband->poke.old_size);
	sideband->poke.new_bytes = cursor__take(body, sideband->poke.new_size);
}

static void get_ksymbol(struct cursor *body, struct sideband *sideband)
{
	sideband->kind = SIDEBAND_KSYMBOL;
	sideband->ksymbol.address = cursor__get(body, u64);
	sideband->ksymbol.size = cursor__get(body, u32);
	cursor__take(body, sizeof(u16));
	sideband->ksymbol.removed = cursor__get(body, u16) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
	sideband->ksymbol.name = cursor__string(body);
}

/* Other PMUs have their own use for these flags. */
static bool get_wait(struct cursor *body, const struct stamp *stamp, struct sideband *sideband)
{
	u64 flags;

	cursor__take(body, 2 * sizeof(u64));
	flags = cursor__get(body, u64);
	sideband->kind = flags & RTIT_AUX_FLAG_HOLD ? SIDEBAND_HOLD : SIDEBAND_RELEASE;
	return flags & (RTIT_AUX_FLAG_HOLD | RTIT_AUX_FLAG_RELEASE) && stamp->event &&
	       stamp->event->attr.config1 & RTIT_CONFIG1_LOSSLESS;
}

int record__to_sideband(const struct record *record, const struct stamp *stamp,
			struct sideband *sideband)
{
	u16 mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct cursor body = record->body;

	if (mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER)
		return 0;
	memset(sideband, 0, sizeof(*sideband));
	sideband->time = stamp->time;
	sideband->cpu = stamp->cpu;
	sideband->pid = stamp->pid;
	sideband->tid = stamp->tid;

	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		get_mmap(&body, record, sideband);
		break;
	case PERF_RECORD_COMM:
		sideband->kind = SIDEBAND_COMM;
		get_task(&body, sideband);
		sideband->comm.name = cursor__string(&body);
		sideband->comm.exec = record->misc & PERF_RECORD_MISC_COMM_EXEC;
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		get_fork_or_exit(&body, record, sideband);
		break;
	case PERF_RECORD_ITRACE_START:
		sideband->kind = SIDEBAND_SWITCH_IN;
		get_task(&body, sideband);
		break;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		get_switch(&body, record, sideband);
		break;
	case PERF_RECORD_AUX:
		if (!get_wait(&body, stamp, sideband))
			return 0;
		break;
	case PERF_RECORD_TEXT_POKE:
		get_text_poke(&body, sideband);
		break;
	case PERF_RECORD_KSYMBOL:
		get_ksymbol(&body, sideband);
		break;
	default:
		return 0;
	}
	return body.overrun ? -EBADMSG : 1;
}

bool record__to_mapping_or_fork(const struct perf_event_header *header, const struct events *events,
				struct sideband *event)
{
	struct record record = record__at(header);
	struct stamp stamp;

	return (record.type == PERF_RECORD_MMAP2 || record.type == PERF_RECORD_FORK) &&
	       !record__take_stamp(&record, events, &stamp) &&
	       record__to_sideband(&record, &stamp, event) > 0;
}

// SPDX-License-Identifier: GPL-2.0
/* The format is in the kernel's tools/perf/Documentation/jitdump-specification.txt. */
#include <fnmatch.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>
#include "clock/clock.h"
#include "image/io.h"
#include "image/jitcode.h"
#include "image/jitdump.h"

#define JITDUMP_MAGIC	       0x4a695444
#define JITDUMP_ARCH_TIMESTAMP BIT(0)
#define JITDUMP_MAX_RECORD     (256 << 20)
/* Trust the header's timestamp only if the first record follows within this time. */
#define MAX_HEADER_AGE_NS (60 * UINT64_C(1000000000))

enum {
	JIT_CODE_LOAD,
	JIT_CODE_MOVE,
	JIT_CODE_DEBUG_INFO
};

struct dump_header {
	u32 magic, version, size, machine, padding, pid;
	u64 timestamp, flags;
};

struct record_header {
	u32 type, size;
	u64 timestamp;
};

/* Followed by the name and the code. */
struct code_load {
	u32 pid, tid;
	u64 vma, address, size, index;
};

struct code_move {
	u32 pid, tid;
	u64 vma, old_address, new_address, size, index;
};

/* Followed by @count entries. It precedes the load that it describes. */
struct debug_info {
	u64 address, count;
};

/* Followed by the file name. */
struct debug_entry {
	u64 address;
	u32 line, column;
};

/* The part of a record that is yet to be parsed. */
struct jit_record {
	const u8 *at;
	size_t left;
};

struct jitdump {
	struct object *object;
	int fd;
	u64 announced; /* when, on perf's clock; 0 if before tracing began */
	struct dump_header header;
	u64 position; /* of the next record; 0 until the header has been read */
	s64 guessed_offset; /* from its clock to perf's */
	u8 *debug_info; /* the record that waits for its load */
	size_t debug_info_size;
};

static bool take(struct jit_record *cursor, void *to, size_t size)
{
	if (cursor->left < size)
		return false;
	memcpy(to, cursor->at, size);
	cursor->at += size;
	cursor->left -= size;
	return true;
}

static const char *take_string(struct jit_record *cursor)
{
	const u8 *start = cursor->at, *end = cursor->left ? memchr(start, 0, cursor->left) : NULL;

	if (!end)
		return NULL;
	cursor->at = end + 1;
	cursor->left -= cursor->at - start;
	return (const char *)start;
}

static int add_lines(struct jitdump *dump, const struct range *range)
{
	struct jit_record cursor = { dump->debug_info, dump->debug_info_size };
	const char *file = "", *name;
	struct debug_entry entry;
	struct debug_info info;
	int err = 0;

	if (!take(&cursor, &info, sizeof(info)) || info.address != range->start)
		return 0;
	while (!err && info.count-- && take(&cursor, &entry, sizeof(entry)) &&
	       (name = take_string(&cursor))) {
		if (strcmp(name, "\xff") != 0)
			file = name;
		if (entry.address >= range->start && entry.address < range->end)
			err = jitcode__add_line(dump->object, entry.address + range->bias, file,
						entry.line);
	}
	dump->debug_info_size = 0;
	return err;
}

static int load_code(struct jit *jit, u64 time, struct jit_record *cursor)
{
	struct range range = { .object = jit->dump->object };
	struct code_load load;
	const char *name = take(cursor, &load, sizeof(load)) ? take_string(cursor) : NULL;
	u64 offset;
	int err;

	if (!name || load.size > cursor->left || load.address + load.size < load.address)
		return -EBADMSG;
	if (!load.size)
		return 0;
	if (jitcode__add_function(range.object, name, load.size, &offset))
		return -ENOMEM;
	range.start = load.address;
	range.end = load.address + load.size;
	range.bias = offset - load.address;
	range.blob = blob__new(offset, cursor->at, load.size);
	if (!range.blob)
		return -ENOMEM;
	err = history__change(&jit->history, time, CHANGE_MAP, &range);
	blob__put(range.blob);
	return err ?: add_lines(jit->dump, &range);
}

static int move_code(struct jit *jit, u64 time, struct jit_record *cursor)
{
	const struct range *old;
	struct code_move move;
	struct range range;

	if (!take(cursor, &move, sizeof(move)) || move.new_address + move.size < move.new_address)
		return -EBADMSG;
	old = ranges__find(history__last(&jit->history)->ranges, move.old_address);
	if (!old || !move.size)
		return 0;
	range = *old;
	range.start = move.new_address;
	range.end = move.new_address + MIN(move.size, old->end - move.old_address);
	range.bias += move.old_address - move.new_address;
	return history__change(&jit->history, time, CHANGE_MAP, &range);
}

static u64 perf_time(struct jitdump *dump, const struct jit_clock *clock, u64 timestamp)
{
	bool tsc = dump->header.flags & JITDUMP_ARCH_TIMESTAMP;
	u64 start = dump->header.timestamp, time;

	if (tsc)
		return clock->tsc.mult ? tsc_to_time(&clock->tsc, timestamp) : 0;
	/*
	 * If the clock offset is unknown, assume that the file began when it was announced. Some
	 * JITs put another clock's time in the header.
	 */
	if (dump->position == dump->header.size && dump->announced)
		dump->guessed_offset =
			(s64)(dump->announced -
			      (timestamp - start < MAX_HEADER_AGE_NS ? start : timestamp));
	time = timestamp + (clock->monotonic_offset ?: dump->guessed_offset);
	return (s64)time < 0 ? 0 : time;
}

/* -EAGAIN if the file ends before the record does. */
static int read_record(struct jit *jit, const struct jit_clock *clock, u64 file_size)
{
	struct jitdump *dump = jit->dump;
	struct record_header header;
	struct jit_record cursor;
	u8 *body;
	u64 time;
	int err = 0;

	if (pread(dump->fd, &header, sizeof(header), (off_t)dump->position) != sizeof(header))
		return -EAGAIN;
	if (header.size < sizeof(header) || header.size > JITDUMP_MAX_RECORD)
		return -EBADMSG;
	if (header.size > file_size - dump->position)
		return -EAGAIN;
	body = malloc(header.size);
	if (!body)
		return -ENOMEM;
	cursor = (struct jit_record){ body, header.size - sizeof(header) };
	/* File order takes precedence over the timestamps, which come from different threads. */
	time = perf_time(dump, clock, header.timestamp);
	time = MAX(time, history__last(&jit->history)->time);

	if (pread(dump->fd, body, cursor.left, (off_t)(dump->position + sizeof(header))) !=
	    (ssize_t)cursor.left) {
		err = -EAGAIN;
	} else if (header.type == JIT_CODE_LOAD) {
		err = load_code(jit, time, &cursor);
	} else if (header.type == JIT_CODE_MOVE) {
		err = move_code(jit, time, &cursor);
	} else if (header.type == JIT_CODE_DEBUG_INFO) {
		free(dump->debug_info);
		dump->debug_info = body;
		dump->debug_info_size = cursor.left;
		body = NULL;
	}
	free(body);
	if (!err)
		dump->position += header.size;
	return err;
}

static int read_header(struct jitdump *dump)
{
	struct dump_header *header = &dump->header;

	if (pread(dump->fd, header, sizeof(*header), 0) != sizeof(*header))
		return -EAGAIN;
	if (header->magic != JITDUMP_MAGIC || header->size < sizeof(*header))
		return -EBADMSG;
	dump->position = header->size;
	return 0;
}

int jit__read(struct jit *jit, const struct jit_clock *clock, bool growing)
{
	struct jitdump *dump = jit->dump;
	struct stat status;
	int err;

	if (!dump || dump->fd < 0 || fstat(dump->fd, &status))
		return 0;
	err = dump->position ? 0 : read_header(dump);
	while (!err && dump->position < (u64)status.st_size)
		err = read_record(jit, clock, status.st_size);
	if (err == -ENOMEM)
		return err;
	if (growing && err != -EBADMSG)
		return 0;
	if (err)
		object__fail(dump->object,
			     "the jitdump file is %s at byte %" PRIu64
			     ", so the code after that is unknown",
			     err == -EAGAIN ? "cut short" : "damaged", dump->position);
	io__close(&dump->fd);
	return 0;
}

bool jit__is_announcement(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash && (!fnmatch("jit-+([0-9]).dump", slash + 1, FNM_EXTMATCH) ||
			 !fnmatch("jit-+([0-9]).dump (deleted)", slash + 1, FNM_EXTMATCH));
}

int jit__open(struct jit *jit, struct objects *objects, const struct finder *finder,
	      const struct sideband *event, s32 parent)
{
	const struct file_id id = file_id__of(event, &event->mmap.build_id);
	const struct mapper mapper = { event->pid, parent, event->mmap.start,
				       event->mmap.start + event->mmap.size };
	struct object *object = jitcode__new(objects, id.path);
	struct jitdump *dump = object ? calloc(1, sizeof(*dump)) : NULL;
	struct rtit_error error;
	bool modified;

	if (!dump)
		return -ENOMEM;
	object->users++;
	dump->object = object;
	dump->announced = event->time;
	dump->fd = finder->live ? finder__pin(finder, &id, &mapper) : -1;
	if (dump->fd < 0)
		dump->fd = finder__open(finder, &id, &mapper, &modified, &error);
	if (dump->fd < 0)
		object__fail(object, "%s", error.message);
	jit->dump = dump;
	return 0;
}

struct object *jit__object(const struct jit *jit)
{
	return jit && jit->dump ? jit->dump->object : NULL;
}

struct jit *jit__new(u32 *last_id, u64 time, const struct jit *origin)
{
	const struct version *start = origin ? history__at(&origin->history, time) : NULL;
	struct jit *jit = calloc(1, sizeof(*jit));

	if (!jit)
		return NULL;
	jit->history.last_id = last_id;
	if (history__reset(&jit->history, time, start, false)) {
		jit__free(jit);
		return NULL;
	}
	return jit;
}

void jit__free(struct jit *jit)
{
	if (!jit)
		return;
	if (jit->dump) {
		jit->dump->object->users--;
		io__close(&jit->dump->fd);
		free(jit->dump->debug_info);
		free(jit->dump);
	}
	history__free(&jit->history);
	free(jit);
}

bool jit__code(const struct jit *jit, u64 time, u64 ip, struct code *code)
{
	const struct version *version = history__at(&jit->history, time);
	const struct range *range = ranges__from(version->ranges, ip);
	u64 end = UINT64_MAX;

	/*
	 * The clocks agree only roughly, and some JITs write the record after the code has begun to
	 * run. So the first code at an address counts as having always been there.
	 */
	if (!range || range->start > ip) {
		if (range)
			end = range->start;
		version = history__next_with(&jit->history, version, ip);
		range = version ? ranges__find(version->ranges, ip) : NULL;
	}
	if (!range)
		return false;
	range__code(range, ip, code);
	code->size = MIN(code->size, end - ip);
	return true;
}

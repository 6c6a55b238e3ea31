/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The traced machine over time: which thread ran on each CPU, and which code each address space
 * held. It keeps history, so each stream can query its own time, independently of the others. A
 * change at time T applies from T on.
 *
 * Queries may run on many threads at once, but not during a call that changes the machine. Such a
 * call also invalidates every view, comm and code pointer returned before it.
 */
#ifndef RTIT_IMAGE_MACHINE_H
#define RTIT_IMAGE_MACHINE_H

#include <time.h>
#include <string.h>
#include "image/object.h"
#include "image/sideband.h"
#include "packet/config.h"
#include "util/error.h"

/* The mapping that a probed NOP calls, since Linux 6.18. */
static inline bool is_uprobe_trampoline(const char *name)
{
	/* An mmap record has only 15 bytes of such a name. */
	return !strncmp(name, "[uprobes-trampoline]", 15);
}

struct archive;
struct finder_observer;
struct machine;
struct pins;
struct space;

struct machine_options {
	const char *symfs; /* look for files under this directory; may be NULL */
	bool live; /* the processes are running here, so /proc describes them */
	struct pins *pins; /* files that the caller holds open; may be NULL */
};

/* One address space at one moment. */
struct view {
	const struct space *space; /* NULL if nothing is known of it */
	u64 time;
	u64 until; /* when @id next changes, or TIME_NEVER */
	/*
	 * Views with one id never have different code at one address, so what was decoded under an
	 * id can be kept. A mapping that only adds code keeps the id; exec, or anything that
	 * replaces readable code, gets another. 0 where @space is NULL.
	 */
	u32 id;
	bool has_trampoline; /* the process has a uprobe trampoline at some time */
};

struct code {
	struct object *object; /* NULL if nothing is mapped */
	u64 address; /* in @object */
	const u8 *bytes; /* NULL if they cannot be read */
	size_t size; /* contiguous bytes; the next may be in another mapping */
	/*
	 * NULL, or a byte for each of @bytes, at first 0, in which the decoder may keep what it
	 * finds there. They belong to the file, so all of its mappings share them.
	 */
	u8 *notes;
};

struct task {
	s32 pid; /* -1 if unknown */
	s32 tid; /* -1 if unknown */
	const char *comm; /* never NULL; perf's ":TID" or "swapper" where no record names it */
	u64 until; /* when the answer next changes, or TIME_NEVER */
	u64 gap; /* if its trace resumes in this turn on a CPU, after a gap: when; otherwise 0 */
	/* If two turns on a CPU have equal stays, it ran on no other between. 0 without a CPU. */
	u64 stay;
	u64 running; /* by when the switch to it was complete; 0 without a CPU */
};

/* A time for which there is trace of a CPU. */
struct traced_period {
	u64 start;
	u64 end;
	s32 cpu;
	bool complete; /* it starts where tracing did, since the buffer has not wrapped */
};

struct machine *machine__new(const struct machine_options *options);
void machine__free(struct machine *machine);

/* ---- Changes ---- */

/* Events arrive in time order, except for a few that are slightly late. */
int machine__apply(struct machine *machine, const struct sideband *event, struct rtit_error *error);

/*
 * Read what JIT compilers have added to their files. A live source calls this in every round,
 * after it has fixed how much trace the round holds and applied the sideband.
 */
int machine__refresh(struct machine *machine, struct rtit_error *error);

/*
 * For a live source: start keeping open the files of the mappings passed to machine__pin_early().
 * Any thread may call that, long before machine__apply(). Returns 0 or -ENOMEM.
 */
int machine__pin_files(struct machine *machine);
void machine__pin_early(struct machine *machine, const struct sideband *event);
/* Call once all the sideband up to @time has been applied. */
void machine__unpin_files(struct machine *machine, u64 time);

/* No query will be for a time before @time: free the older history and the tasks dead by then. */
void machine__forget(struct machine *machine, u64 time);

/* Make machine__forget() do nothing, so that any time can be queried at the end. */
void machine__keep_history(struct machine *machine);

/* Look for all files that were mapped, and with @debug for their debug files, one at a time. */
void machine__find_files(struct machine *machine, bool debug);

/* Add code to every address space, including the kernel's, for all times, like ptxed's options. */
int machine__add_raw(struct machine *machine, const char *path, u64 from, u64 to, u64 base,
		     struct rtit_error *error); /* @to is UINT64_MAX for the end of the file */
int machine__add_elf(struct machine *machine, const char *path, const u64 *base,
		     struct rtit_error *error); /* @base may be NULL */
int machine__add_bytes(struct machine *machine, const char *name, const void *bytes, size_t size,
		       u64 base, struct rtit_error *error); /* they are copied */

/* File information from a stored trace. Call these before the first event. */
int machine__expect_build_id(struct machine *machine, const char *path, const struct build_id *id);
int machine__add_vdso(struct machine *machine, const void *image, size_t size); /* 64- or 32-bit */
void machine__set_recording_time(struct machine *machine, struct timespec time);
/* @path is the trace's. @archive may be NULL, and must outlive the machine's queries. */
int machine__set_recording(struct machine *machine, const char *path, const struct recording_id *id,
			   struct archive *archive);
void machine__observe_files(struct machine *machine, struct finder_observer *observer);
/* @dir holds kcore, kallsyms and modules: a kcore_dir, or /proc. */
int machine__set_kernel_dir(struct machine *machine, const char *dir);
/*
 * How the two clocks of jitdump files relate to perf's. @monotonic_offset is what
 * host__monotonic_offset() said when recording, or 0; a live machine measures it itself.
 */
void machine__set_clock(struct machine *machine, const struct tsc_conversion *tsc,
			s64 monotonic_offset);

/*
 * For snapshots, where only @periods have trace: find where the trace of a thread has a gap,
 * because it ran on a CPU at another time. This sorts @periods. Returns 0 or -ENOMEM.
 */
int machine__find_gaps(struct machine *machine, struct traced_period *periods, size_t count);

/* An address filter of the kind 'filter': file offsets in @path, or kernel addresses if NULL. */
int machine__add_filter(struct machine *machine, const char *path, u64 start, u64 size);

/* ---- Queries ---- */

/*
 * The thread that ran on @cpu at @time. Between a switch out and the next switch in, and before the
 * first switch, this is the incoming thread, because a trace's clock may lag but is never ahead.
 */
void machine__task_on_cpu(const struct machine *machine, s32 cpu, u64 time, struct task *task);
void machine__task(const struct machine *machine, s32 tid, u64 time, struct task *task);

/* In a snapshot: when the thread last began a run whose trace has been overwritten; or 0. */
u64 machine__overwritten(const struct machine *machine, s32 tid);

enum run_state {
	STATE_UNKNOWN, /* there is no record of a switch */
	STATE_RUNNING,
	STATE_PREEMPTED,
	STATE_BLOCKED,
};

struct task_state {
	s32 pid;
	s32 tid;
	char comm[16];
	enum run_state state;
	u64 since; /* when it last blocked or woke */
	bool at_least; /* it may have been so before @since */
};

struct task_states {
	struct task_state *items;
	size_t len;
	size_t cap;
};

/*
 * Add the threads that were alive at @time, by ID. It reads all switches, of which none may be
 * missing from @since on. Returns 0 or -ENOMEM.
 */
int machine__task_states(const struct machine *machine, u64 since, u64 time,
			 struct task_states *states);

/* An interval during which a thread was held, waiting for the trace reader. */
struct hold {
	u64 start;
	u64 end;
};

/* The thread's first hold that ends after @time, if it has one. */
bool machine__next_hold(const struct machine *machine, s32 tid, u64 time, struct hold *hold);

void machine__user_view(const struct machine *machine, s32 pid, u64 time, struct view *view);
void machine__kernel_view(const struct machine *machine, u64 time, struct view *view);

/*
 * The latest view of the kernel, and then for each thread that has not exited, that of its process.
 * Start with *@cursor 0; false after the last.
 */
bool machine__next_view(const struct machine *machine, size_t *cursor, struct view *view);

/* When the trace was written; zero if it is live, or that is unknown. */
/* That of the traced kernel, or "". The vDSO of this machine is used only if they may be equal. */
void machine__set_release(struct machine *machine, const char *release);
struct timespec machine__recording_time(const struct machine *machine);

/* The next object, or NULL. Start with *@cursor 0. */
const struct object *machine__next_object(const struct machine *machine, size_t *cursor);

/* The first time after @time at which @pid has code at @ip, across exec too, or TIME_NEVER. */
u64 machine__mapped_after(const struct machine *machine, s32 pid, u64 ip, u64 time);

/* An executable mapping of a process. */
struct mapping {
	u64 start;
	u64 end;
	u64 offset; /* in the file */
	struct object *object;
};

/* The first mapping that ends above @address. */
bool view__next_mapping(const struct view *view, u64 address, struct mapping *mapping);
/* The object that the process mapped first since exec, or NULL. Only for its latest view. */
const struct object *view__program(const struct view *view);
/* As object__open(). *@bias becomes the difference between run-time and link-time addresses. */
int mapping__open(const struct mapping *mapping, u64 *bias);

void view__code(const struct view *view, u64 ip, struct code *code);
/*
 * The same for code that is known to have run. That may have been mapped after @view->time, since a
 * decoder keeps its view for as long as it finds blocks under the view's ID.
 */
void view__executed_code(const struct view *view, u64 ip, struct code *code);
/* Whether there are address filters, and none of them holds @ip. */
bool view__filtered_out(const struct view *view, u64 ip);

/* Where the kernel's function @name was at run time, or 0. It searches every symbol. */
u64 machine__kernel_symbol(const struct machine *machine, const char *name);

#endif

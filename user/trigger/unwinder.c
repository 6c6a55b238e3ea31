// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>
#include "image/elffile.h"
#include "image/jitdump.h"
#include "source/ordered_events.h"
#include "trigger/unwinder.h"
#include "util/monotonic.h"

/* Tracing is paused meanwhile. The threads that are left get no stack. */
#define TIME_LIMIT_MS	2000
#define REBLOCK_MS	20
#define REBLOCK_POLL_US 50

/* JIT code has no unwind tables, so its files are not read. */
static int add_record(void *context, const struct perf_event_header *header)
{
	struct ordered_events *events = context;
	const struct record record = record__at(header);
	struct sideband event;

	if (record.type != PERF_RECORD_COMM &&
	    (!record__to_mapping_or_fork(header, &events->meta->events, &event) ||
	     (event.kind == SIDEBAND_MMAP &&
	      (event.mmap.kernel || jit__is_announcement(event.mmap.path)))))
		return 0;
	return ordered_events__add_sideband(events, &record) == -ENOMEM ? -ENOMEM : 0;
}

struct unwinder *unwinder__new(const struct journal *journal)
{
	struct ordered_events events = { .meta = &journal->capture->meta };
	struct unwinder *unwinder = calloc(1, sizeof(*unwinder));
	struct rtit_error error;

	if (!unwinder)
		return NULL;
	pins__wait(journal->pins);
	unwinder->journal = journal;
	unwinder->memory_fd = -1;
	unwinder->note = malloc(sizeof(*unwinder->note) + STACK_NOTE_MAX_FRAMES * sizeof(u64));
	unwinder->machine = machine__new(&(struct machine_options){ .pins = journal->pins });
	events.machine = unwinder->machine;
	if (!unwinder->note || !unwinder->machine ||
	    journal__replay(journal, add_record, &events) ||
	    ordered_events__apply(&events, TIME_NEVER, &error)) {
		unwinder__free(unwinder);
		unwinder = NULL;
	}
	ordered_events__free(&events);
	return unwinder;
}

void unwinder__free(struct unwinder *unwinder)
{
	if (!unwinder)
		return;
	dwfl_end(unwinder->dwfl);
	io__close(&unwinder->memory_fd);
	machine__free(unwinder->machine);
	free(unwinder->note);
	free(unwinder);
}

static pid_t no_next_thread(Dwfl *dwfl __maybe_unused, void *context __maybe_unused,
			    void **thread __maybe_unused)
{
	return 0;
}

static bool get_thread(Dwfl *dwfl __maybe_unused, pid_t tid __maybe_unused, void *context,
		       void **thread)
{
	*thread = context;
	return true;
}

static bool read_word(Dwfl *dwfl __maybe_unused, Dwarf_Addr address, Dwarf_Word *word,
		      void *context)
{
	const struct unwinder *unwinder = context;
	const struct stack_copy *copy = unwinder->copy;
	u64 offset;

	if (!copy)
		return pread(unwinder->memory_fd, word, sizeof(*word), (off_t)address) ==
		       sizeof(*word);
	offset = address - copy->start;
	if (offset > sizeof(copy->bytes) - sizeof(*word) ||
	    !(copy->pages & BIT(offset / STACK_COPY_PAGE)))
		return false;
	memcpy(word, copy->bytes + offset, sizeof(*word));
	return true;
}

static bool set_registers(Dwfl_Thread *thread, void *context)
{
	const struct registers *registers = ((struct unwinder *)context)->registers;

	for (int i = 0; i < NR_DWARF_REGISTERS; i++)
		if ((registers->all || i == DWARF_SP || i == DWARF_IP) &&
		    !dwfl_thread_state_registers(thread, i, 1, &registers->values[i]))
			return false;
	return true;
}

static int no_debug_file(Dwfl_Module *module __maybe_unused, void **data __maybe_unused,
			 const char *name __maybe_unused, Dwarf_Addr base __maybe_unused,
			 const char *file __maybe_unused, const char *link __maybe_unused,
			 GElf_Word checksum __maybe_unused, char **found __maybe_unused)
{
	return -1;
}

static void report_files(struct unwinder *unwinder)
{
	const struct object *last = NULL;

	for (struct mapping mapping = {};
	     view__next_mapping(&unwinder->view, mapping.end, &mapping); last = mapping.object) {
		const char *name = object__name(mapping.object);
		u64 bias;
		int fd = mapping.object == last ? -1 : mapping__open(&mapping, &bias);

		if (fd >= 0 && !dwfl_report_elf(unwinder->dwfl, name, name, fd, bias, true))
			close(fd);
	}
	dwfl_report_end(unwinder->dwfl, NULL, NULL);
}

static void choose_process(struct unwinder *unwinder, s32 pid)
{
	static const Dwfl_Callbacks files = { .find_debuginfo = no_debug_file };
	static const Dwfl_Thread_Callbacks threads = { .next_thread = no_next_thread,
						       .get_thread = get_thread,
						       .memory_read = read_word,
						       .set_initial_registers = set_registers };
	struct mapping first = {};
	char path[32];

	if (pid == unwinder->pid)
		return;
	unwinder->pid = pid;
	io__close(&unwinder->memory_fd);
	snprintf(path, sizeof(path), "/proc/%d/mem", pid);
	unwinder->memory_fd = open(path, O_RDONLY | O_CLOEXEC);
	machine__user_view(unwinder->machine, pid, TIME_NEVER - 1, &unwinder->view);
	dwfl_end(unwinder->dwfl);
	/* A 32-bit process has nothing up there, and other registers. */
	unwinder->dwfl = view__next_mapping(&unwinder->view, BIT(32), &first) ? dwfl_begin(&files) :
										NULL;
	if (!unwinder->dwfl)
		return;
	report_files(unwinder);
	if (dwfl_attach_state(unwinder->dwfl, NULL, pid, &threads, unwinder))
		return;
	dwfl_end(unwinder->dwfl);
	unwinder->dwfl = NULL;
}

/* Where there is no table, libdw follows the frame pointer, which may lead anywhere. */
static int on_frame(Dwfl_Frame *frame, void *context)
{
	struct unwinder *unwinder = context;
	struct stack_note *note = unwinder->note;
	struct mapping mapping;
	Dwarf_Word sp = 0;
	bool interrupted;
	Dwarf_Addr pc;

	if (!dwfl_frame_pc(frame, &pc, &interrupted))
		return DWARF_CB_ABORT;
	if (note->nr_frames &&
	    (!view__next_mapping(&unwinder->view, pc - 1, &mapping) || mapping.start > pc))
		return DWARF_CB_ABORT;
	dwfl_frame_reg(frame, DWARF_SP, &sp);
	unwinder->sps[note->nr_frames] = sp;
	note->frames[note->nr_frames++] = pc | (interrupted ? FRAME_IS_INTERRUPTED : 0);
	return note->nr_frames < STACK_NOTE_MAX_FRAMES ? DWARF_CB_OK : DWARF_CB_ABORT;
}

/* libdw also ends a stack where it lacks a register. The real end has no return address. */
static bool is_outermost(Dwfl *dwfl, u64 ip)
{
	Dwfl_Module *module = dwfl_addrmodule(dwfl, ip);
	Dwarf_Op room[3], *operations = NULL;
	Dwarf_Frame *frame;
	Dwarf_Addr bias;
	Dwarf_CFI *table = module ? dwfl_module_eh_cfi(module, &bias) : NULL;
	size_t count = 1;

	if (!table || dwarf_cfi_addrframe(table, ip - bias, &frame))
		return false;
	dwarf_frame_register(frame, DWARF_IP, room, &operations, &count);
	free(frame);
	return !count && operations;
}

static void unwind(void *context, const struct registers *registers)
{
	struct unwinder *unwinder = context;
	struct stack_note *note = unwinder->note;

	unwinder->registers = registers;
	note->nr_frames = 0;
	dwfl_getthread_frames(unwinder->dwfl, note->tid, on_frame, unwinder);
	unwinder->registers = NULL;
	if (note->nr_frames &&
	    is_outermost(unwinder->dwfl, stack_note__ip(note->frames[note->nr_frames - 1])))
		note->flags |= STACK_IS_WHOLE;
}

/* If the thread has moved meanwhile, its stack may have changed under us. */
static int unwind_blocked(struct unwinder *unwinder, s32 pid, s32 tid)
{
	struct registers before, after;
	int err = registers__of_blocked(pid, tid, &before);

	if (err)
		return err;
	unwind(unwinder, &before);
	if (!registers__of_blocked(pid, tid, &after) &&
	    !memcmp(before.values, after.values, sizeof(before.values))) {
		unwinder->note->flags |= STACK_WAS_BLOCKED;
		return 0;
	}
	unwinder->note->nr_frames = 0;
	unwinder->note->flags = 0;
	return -EBUSY;
}

/* A blocked thread is given time to block again, so that its switches lie within the unwinding. */
static int unwind_stopped(struct unwinder *unwinder, s32 pid, s32 tid)
{
	int err = registers__with_stopped(tid, unwind, unwinder);
	s64 end = monotonic_ms() + REBLOCK_MS;
	struct registers again;

	while (!err && (unwinder->note->flags & STACK_WAS_BLOCKED) && monotonic_ms() < end &&
	       registers__of_blocked(pid, tid, &again) == -EBUSY)
		usleep(REBLOCK_POLL_US);
	return err;
}

const struct stack_note *unwinder__thread(struct unwinder *unwinder, s32 pid, s32 tid)
{
	struct stack_note *note = unwinder->note;
	int err = -ENOTSUP;

	choose_process(unwinder, pid);
	*note = (struct stack_note){ .time = journal__now(unwinder->journal),
				     .pid = pid,
				     .tid = tid };
	unwinder->copy = NULL;
	if (unwinder->dwfl)
		err = unwind_blocked(unwinder, pid, tid);
	if (err == -EBUSY || (!err && !(note->flags & STACK_IS_WHOLE)))
		err = unwind_stopped(unwinder, pid, tid);
	if (!note->nr_frames)
		note->error = err ? -err : ENOEXEC;
	return note;
}

const struct stack_note *unwinder__copy(struct unwinder *unwinder, const struct trigger_mark *mark,
					const struct stack_copy *copy)
{
	const struct registers registers = registers__of(&copy->regs);
	struct stack_note *note = unwinder->note;

	choose_process(unwinder, mark->pid);
	*note = (struct stack_note){ mark->time, mark->pid, mark->tid, .flags = STACK_AT_TRIGGER };
	unwinder->copy = copy;
	if (unwinder->dwfl)
		unwind(unwinder, &registers);
	if (!note->nr_frames)
		note->error = unwinder->dwfl ? ENOEXEC : ENOTSUP;
	return note;
}

struct thread_visit {
	s32 skipped;
	s64 deadline_ms;
	int (*visit)(void *context, struct unwinder *unwinder);
	void *context;
};

static int visit_process(struct unwinder *unwinder, s32 pid, const struct thread_visit *visit)
{
	const struct dirent *entry;
	char path[32];
	DIR *threads;
	int err = 0;

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	threads = pid == getpid() ? NULL : opendir(path);
	if (!threads)
		return 0;
	while (!err && monotonic_ms() < visit->deadline_ms && (entry = readdir(threads))) {
		s32 tid = (s32)strtol(entry->d_name, NULL, 10);

		if (tid <= 0 || tid == visit->skipped)
			continue;
		unwinder__thread(unwinder, pid, tid);
		err = visit->visit(visit->context, unwinder);
	}
	closedir(threads);
	return err;
}

int unwinder__each_thread(struct unwinder *unwinder, s32 pid, s32 skipped,
			  int (*visit)(void *context, struct unwinder *unwinder), void *context)
{
	const struct thread_visit how = { skipped, monotonic_ms() + TIME_LIMIT_MS, visit, context };
	const struct journal *journal = unwinder->journal;
	const void *child;
	int err = 0;

	if (pid >= 0)
		return visit_process(unwinder, pid, &how);
	vec_for_each(process, &journal->capture->pids)
		err = err ?: visit_process(unwinder, *process, &how);
	for (size_t cursor = 0; !err && (child = map__next(&journal->children, &cursor));)
		if (!pids__has(&journal->capture->pids, (s32)(uintptr_t)child))
			err = visit_process(unwinder, (s32)(uintptr_t)child, &how);
	return err;
}

static int add_stack(void *notes, struct unwinder *unwinder)
{
	return stack_notes__add(notes, unwinder->note, stack_note__size(unwinder->note));
}

int unwinder__add_stacks(struct unwinder *unwinder, s32 pid, s32 skipped, struct stack_notes *notes)
{
	return unwinder__each_thread(unwinder, pid, skipped, add_stack, notes);
}

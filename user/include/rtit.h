/* SPDX-License-Identifier: GPL-2.0 */
/*
 * librtit: decode Intel Processor Trace. Open a source, then read it once: as packets, branches,
 * events, edges or a profile. A source in memory can then be given another trace.
 *
 * A function that fails returns a negative errno and fills in its struct rtit_error, which may be
 * NULL. The library never prints and never exits. What it passes to a callback lasts only for that
 * call; such structs may grow at their end. A callback returns 0 to go on; anything else ends the
 * reading, and is what the reading function returns. Names come from the traced program, and may
 * hold any bytes. A callback must not close its source.
 *
 * Later releases may add values to any enum here; pass over those that you do not know.
 */
#ifndef RTIT_H
#define RTIT_H

#include <stddef.h>
#include <stdint.h>
#include <sys/uio.h>

#ifdef __cplusplus
extern "C" {
#endif

#define RTIT_API __attribute__((visibility("default")))

struct rtit_source;

/**
 * struct rtit_error - why a call failed
 * @message: the cause and what to do about it, in one line
 */
struct rtit_error {
	char message[1024];
};

/**
 * struct rtit_options - how to open a source; zero is the default of each field
 * @size: sizeof(struct rtit_options), so that it can grow
 * @symfs: look for binaries under this directory
 * @threads: how many threads decode a profile; by default, one for each CPU
 * @family: of the processor that wrote bare packets, for its errata
 * @model: likewise
 * @stepping: likewise
 */
struct rtit_options {
	size_t size;
	const char *symfs;
	uint32_t threads;
	uint16_t family;
	uint8_t model;
	uint8_t stepping;
};

/**
 * rtit_source__open_file() - open a perf.data, as a file, a directory or a pipe
 * @source: where to put the source
 * @path: "-" is standard input
 * @options: may be NULL
 * @error: why it failed
 *
 * Return: 0, or a negative errno.
 */
RTIT_API int rtit_source__open_file(struct rtit_source **source, const char *path,
				    const struct rtit_options *options, struct rtit_error *error);

/**
 * rtit_source__open_raw() - open a file of bare packets; rtit_source__add_code() gives it code
 * @source: where to put the source
 * @path: the file
 * @options: may be NULL
 * @error: why it failed
 *
 * Return: 0, or a negative errno.
 */
RTIT_API int rtit_source__open_raw(struct rtit_source **source, const char *path,
				   const struct rtit_options *options, struct rtit_error *error);

/**
 * rtit_source__open_process() - trace a running process in user mode, with its threads and children
 * @source: where to put the source, which ends when they have, or at rtit_source__stop()
 * @pid: the process
 * @options: may be NULL
 * @error: why it failed
 *
 * Return: 0, or a negative errno.
 */
RTIT_API int rtit_source__open_process(struct rtit_source **source, int pid,
				       const struct rtit_options *options,
				       struct rtit_error *error);

/**
 * enum rtit_capture_flags - how to trace
 * @RTIT_CAPTURE_DESCENDANTS: also trace the descendants that the processes already have
 * @RTIT_CAPTURE_ON_EXEC: the one process waits to call exec, and is traced from then on. Where the
 *	driver can do it, this implies @RTIT_CAPTURE_LOSSLESS
 * @RTIT_CAPTURE_PER_THREAD: a buffer for each thread, not each CPU; new threads are not traced
 * @RTIT_CAPTURE_LOSSLESS: make the processes wait rather than lose trace; needs the rtit module
 * @RTIT_CAPTURE_SNAPSHOT: overwrite old trace, and read only what is left when the source ends
 * @RTIT_CAPTURE_NO_BACKLOG: keep no trace outside the buffers
 */
enum rtit_capture_flags {
	RTIT_CAPTURE_DESCENDANTS = 1 << 0,
	RTIT_CAPTURE_ON_EXEC = 1 << 1,
	RTIT_CAPTURE_PER_THREAD = 1 << 2,
	RTIT_CAPTURE_LOSSLESS = 1 << 3,
	RTIT_CAPTURE_SNAPSHOT = 1 << 4,
	RTIT_CAPTURE_NO_BACKLOG = 1 << 5,
};

/**
 * struct rtit_capture - what to trace, and how; zero is the default of each field
 * @size: sizeof(struct rtit_capture), so that it can grow
 * @pids: the processes, with their threads and the children that they start
 * @nr_pids: how many they are
 * @cpus: in place of @pids, all that runs on these CPUs: a list such as "0,2-3", or "all"
 * @cgroup: in place of @pids, all that runs in this cgroup: absolute, or under /sys/fs/cgroup
 * @event: in perf's syntax, such as "rtit/cyc,psb_period=3/uk"; by default, user mode
 * @filter: address filters in perf's syntax, such as "filter main @ ./prog"
 * @aux_size: the bytes in each trace buffer, from 8K to 1G; rounded up to a power of two
 * @backlog: the bytes of memory for trace that waits to be decoded; at least 64K
 * @flags: of enum rtit_capture_flags
 */
struct rtit_capture {
	size_t size;
	const int32_t *pids;
	size_t nr_pids;
	const char *cpus;
	const char *cgroup;
	const char *event;
	const char *filter;
	uint64_t aux_size;
	uint64_t backlog;
	uint64_t flags;
};

/**
 * rtit_source__open_capture() - start tracing
 * @source: where to put the source, which ends when its processes have, or at rtit_source__stop()
 * @capture: must name a target; it is not needed after this call
 * @options: may be NULL
 * @error: why it failed
 *
 * Return: 0, or a negative errno.
 */
RTIT_API int rtit_source__open_capture(struct rtit_source **source,
				       const struct rtit_capture *capture,
				       const struct rtit_options *options,
				       struct rtit_error *error);

/**
 * rtit_source__open_memory() - make a source for the packets that rtit_source__set_trace() gives
 * @source: where to put the source
 * @options: may be NULL
 * @error: why it failed
 *
 * Return: 0, or a negative errno.
 */
RTIT_API int rtit_source__open_memory(struct rtit_source **source,
				      const struct rtit_options *options, struct rtit_error *error);

/**
 * rtit_source__set_trace() - give a source in memory its next trace, which can be read once
 * @source: from rtit_source__open_memory()
 * @parts: the trace, in order, such as the two parts of a ring that has wrapped. The bytes are not
 *	copied, and must stay as they are until they have been read
 * @nr_parts: how many they are
 * @error: why it failed
 *
 * The source keeps its code, and what it has decoded of that. Nothing else is carried from one
 * trace to the next, not even a stop.
 *
 * Return: 0, or a negative errno.
 */
RTIT_API int rtit_source__set_trace(struct rtit_source *source, const struct iovec *parts,
				    size_t nr_parts, struct rtit_error *error);

/**
 * rtit_source__add_code() - say that part of a file was in memory throughout the trace
 * @source: a source that has not been read
 * @path: the file
 * @offset: where in it the code begins
 * @size: how long it is, or 0 for the rest of the file
 * @address: where it was in memory
 * @error: why it failed
 *
 * Return: 0, or a negative errno.
 */
RTIT_API int rtit_source__add_code(struct rtit_source *source, const char *path, uint64_t offset,
				   uint64_t size, uint64_t address, struct rtit_error *error);

/**
 * rtit_source__add_elf() - the same for an ELF program or library, with its symbols and lines
 * @source: a source that is not being read
 * @path: the file
 * @address: where its lowest segment was in memory, or 0 for the address that it was linked at
 * @error: why it failed
 *
 * Return: 0, or a negative errno.
 */
RTIT_API int rtit_source__add_elf(struct rtit_source *source, const char *path, uint64_t address,
				  struct rtit_error *error);

/**
 * rtit_source__add_bytes() - the same for code that is in no file
 * @source: a source that is not being read
 * @name: what to call this object
 * @bytes: the code, which is copied
 * @size: how long it is
 * @address: where it was in memory
 * @error: why it failed
 *
 * With any of these three functions, new code replaces what was added at its addresses before.
 *
 * Return: 0, or a negative errno.
 */
RTIT_API int rtit_source__add_bytes(struct rtit_source *source, const char *name, const void *bytes,
				    size_t size, uint64_t address, struct rtit_error *error);

/**
 * rtit_source__stop() - make the reading end soon; safe in a signal handler and from any thread
 * @source: the source
 *
 * A process stops being traced, and what has been traced is still read. A second call gives that
 * up, for a partial result.
 */
RTIT_API void rtit_source__stop(struct rtit_source *source);

/**
 * rtit_source__close() - stop any tracing, and free the source
 * @source: may be NULL
 */
RTIT_API void rtit_source__close(struct rtit_source *source);

/**
 * struct rtit_packet - one packet
 * @name: as rtit dump has it, such as "TIP.PGE"; or "GAP", with no bytes, where trace was lost
 * @bytes: the packet itself
 * @size: how many they are
 * @offset: where in its stream it begins
 * @stream: which buffer it was written to, counting from 0
 */
struct rtit_packet {
	const char *name;
	const uint8_t *bytes;
	size_t size;
	uint64_t offset;
	uint32_t stream;
};

/**
 * rtit_source__packets() - read the packets, those of each stream in order
 * @source: the source
 * @callback: called with each
 * @context: for @callback
 * @error: why it failed
 *
 * Return: 0, a negative errno, or what @callback ended it with.
 */
RTIT_API int rtit_source__packets(struct rtit_source *source,
				  int (*callback)(const struct rtit_packet *packet, void *context),
				  void *context, struct rtit_error *error);

/* The packets of Intel's manual, under libipt's names. The first two are not packets. */
enum rtit_packet_type {
	RTIT_PACKET_GAP, /* trace is missing here; or, at the end, the source was not all read */
	RTIT_PACKET_TRUNCATED, /* the trace breaks off inside the packet that begins here */
	RTIT_PACKET_BAD, /* one byte that begins no valid packet */
	RTIT_PACKET_PAD,
	RTIT_PACKET_TNT_8,
	RTIT_PACKET_TNT_64,
	RTIT_PACKET_TIP,
	RTIT_PACKET_TIP_PGE,
	RTIT_PACKET_TIP_PGD,
	RTIT_PACKET_FUP,
	RTIT_PACKET_MODE_EXEC,
	RTIT_PACKET_MODE_TSX,
	RTIT_PACKET_PIP,
	RTIT_PACKET_VMCS,
	RTIT_PACKET_STOP,
	RTIT_PACKET_MNT,
	RTIT_PACKET_CBR,
	RTIT_PACKET_TSC,
	RTIT_PACKET_TMA,
	RTIT_PACKET_MTC,
	RTIT_PACKET_CYC,
	RTIT_PACKET_OVF,
	RTIT_PACKET_PSB,
	RTIT_PACKET_PSBEND,
	RTIT_PACKET_PTW,
	RTIT_PACKET_EXSTOP,
	RTIT_PACKET_MWAIT,
	RTIT_PACKET_PWRE,
	RTIT_PACKET_PWRX,
	RTIT_PACKET_BBP,
	RTIT_PACKET_BIP,
	RTIT_PACKET_BEP,
	RTIT_PACKET_CFE,
	RTIT_PACKET_EVD,
	RTIT_PACKET_TRIG,
};

/**
 * union rtit_payload - the fields of a packet; each member is for the type of its name
 * @tnt: both sizes: @tnt.count bits, the oldest highest, each 1 for a branch that was taken
 * @ip: TIP, TIP.PGE, TIP.PGD and FUP: @ip.ipc is IPBytes, and @ip.bits what the packet holds.
 *	@ip.address is all of the IP; or 0 if that is suppressed, or the last IP is unknown
 * @exec: CS.L, CS.D and, with Event Trace, IF
 * @tsx: InTX and TXAbort
 * @pip: CR3, and whether it is a guest's
 * @vmcs: the address of the VMCS
 * @mnt: its meaning depends on the model
 * @cbr: the core's ratio to the bus clock
 * @tsc: the low 56 bits of the time stamp counter
 * @tma: the low 16 bits of the crystal clock, and the fast counter
 * @mtc: 8 bits of the crystal clock
 * @cyc: the cycles since the last CYC
 * @ptw: the operand of PTWRITE, of 4 or 8 bytes
 * @mwait: the operands of MWAIT, EAX and ECX
 * @pwre: the C-state that is entered, as the packet encodes it, and whether hardware chose it
 * @pwrx: the last and the deepest C-state, likewise, and the bits of the reason for waking
 * @bbp: the type of the block, and the bytes in each of its items
 * @bip: one item of a block
 * @cfe: the type of the event, and its vector
 * @evd: data for the CFE that follows
 * @trig: TRBV, MULT, ICNTV and ICNT
 */
union rtit_payload {
	struct {
		uint64_t bits;
		uint8_t count;
	} tnt;
	struct {
		uint64_t address;
		uint64_t bits;
		uint8_t ipc;
	} ip;
	struct {
		uint8_t csl, csd, iflag;
	} exec;
	struct {
		uint8_t intx, abrt;
	} tsx;
	struct {
		uint64_t cr3;
		uint8_t nr;
	} pip;
	uint64_t vmcs;
	uint64_t mnt;
	uint8_t cbr;
	uint64_t tsc;
	struct {
		uint16_t ctc, fc;
	} tma;
	uint8_t mtc;
	uint64_t cyc;
	struct {
		uint64_t value;
		uint8_t size;
	} ptw;
	struct {
		uint32_t hints, ext;
	} mwait;
	struct {
		uint8_t state, sub_state, hw;
	} pwre;
	struct {
		uint8_t last, deepest, wake_reason;
	} pwrx;
	struct {
		uint8_t type, item_size;
	} bbp;
	struct {
		uint64_t value;
		uint8_t id;
	} bip;
	struct {
		uint8_t type, vector;
	} cfe;
	struct {
		uint64_t value;
		uint8_t type;
	} evd;
	struct {
		uint16_t icnt;
		uint8_t trbv, mult, icntv;
	} trig;
	/* private: so that new members do not change its size */
	uint64_t reserved[4];
};

/**
 * struct rtit_decoded_packet - one packet, with its type and fields
 * @raw: its name, bytes and place
 * @type: an enum rtit_packet_type
 * @fup_follows: the IP bit of PTW, EXSTOP, BEP, CFE and TRIG
 * @cpu: whose buffer it is in, or -1
 * @tid: the thread whose buffer it is in, or -1
 * @payload: its fields
 */
struct rtit_decoded_packet {
	const struct rtit_packet *raw;
	uint32_t type;
	uint32_t fup_follows;
	int32_t cpu;
	int32_t tid;
	union rtit_payload payload;
};

/**
 * rtit_source__decoded_packets() - read the packets with their fields, each stream's in order
 * @source: the source
 * @callback: called with each
 * @context: for @callback
 * @error: why it failed
 *
 * Return: 0, a negative errno, or what @callback ended it with.
 */
RTIT_API int rtit_source__decoded_packets(struct rtit_source *source,
					  int (*callback)(const struct rtit_decoded_packet *packet,
							  void *context),
					  void *context, struct rtit_error *error);

/**
 * enum rtit_branch_flags - what kind of branch it was; the values are those of perf's dlfilter
 * @RTIT_BRANCH_CALL: a call, a system call or an interrupt
 * @RTIT_BRANCH_RETURN: a return from one
 * @RTIT_BRANCH_CONDITIONAL: a conditional branch that was taken
 * @RTIT_BRANCH_SYSTEM: a system call, or its return
 * @RTIT_BRANCH_ASYNC: no instruction: it came before the one at @from
 * @RTIT_BRANCH_INTERRUPT: an interrupt or exception, or its return
 * @RTIT_BRANCH_ABORT: a transaction aborted
 * @RTIT_BRANCH_BEGIN: tracing began, or resumed after a loss; @from is 0
 * @RTIT_BRANCH_END: tracing stopped; @to is 0 if it is unknown
 */
enum rtit_branch_flags {
	RTIT_BRANCH_CALL = 1 << 1,
	RTIT_BRANCH_RETURN = 1 << 2,
	RTIT_BRANCH_CONDITIONAL = 1 << 3,
	RTIT_BRANCH_SYSTEM = 1 << 4,
	RTIT_BRANCH_ASYNC = 1 << 5,
	RTIT_BRANCH_INTERRUPT = 1 << 6,
	RTIT_BRANCH_ABORT = 1 << 7,
	RTIT_BRANCH_BEGIN = 1 << 8,
	RTIT_BRANCH_END = 1 << 9,
};

/**
 * struct rtit_branch - one branch that was taken
 * @from: its address
 * @to: its target
 * @time: nanoseconds on perf's clock, or 0 in a trace without time
 * @flags: of enum rtit_branch_flags; none for a plain jump
 * @cpu: where it ran, or -1 if unknown
 * @pid: its process, or -1
 * @tid: its thread, or -1
 */
struct rtit_branch {
	uint64_t from;
	uint64_t to;
	uint64_t time;
	uint32_t flags;
	int32_t cpu;
	int32_t pid;
	int32_t tid;
};

/**
 * struct rtit_totals - what was decoded
 * @size: set this to sizeof(struct rtit_totals), so that it can grow
 * @instructions: how many ran
 * @branches: branch instructions that were taken
 * @calls: near calls
 * @returns: near returns
 * @trace_bytes: the size of the trace
 * @errors: times that it could not be followed
 * @overflows: times that the processor dropped packets
 * @gaps: times that trace was lost
 * @partial: 1 if the trace was not decoded to its end
 * @exact: 1 if nothing was lost, skipped, unreadable or guessed
 */
struct rtit_totals {
	size_t size;
	uint64_t instructions;
	uint64_t branches;
	uint64_t calls;
	uint64_t returns;
	uint64_t trace_bytes;
	uint64_t errors;
	uint64_t overflows;
	uint64_t gaps;
	uint64_t partial;
	uint64_t exact;
};

/**
 * rtit_source__branches() - read the branches, in order of time
 * @source: the source
 * @callback: called with each
 * @context: for @callback
 * @totals: filled in at the end; may be NULL
 * @error: why it failed
 *
 * Return: 0, a negative errno, or what @callback ended it with.
 */
RTIT_API int rtit_source__branches(struct rtit_source *source,
				   int (*callback)(const struct rtit_branch *branch, void *context),
				   void *context, struct rtit_totals *totals,
				   struct rtit_error *error);

/**
 * enum rtit_event_type - what happened
 * @RTIT_EVENT_BRANCH: a branch was taken, as in struct rtit_branch
 * @RTIT_EVENT_CALL: a frame was pushed on the thread's stack. @from is its call site, or 0
 * @RTIT_EVENT_RETURN: the innermost frame is about to be popped. Each RTIT_EVENT_CALL gets one
 * @RTIT_EVENT_EDGE: control went from the branch at @from to @to, @count times
 * @RTIT_EVENT_ERROR: the trace could not be followed, at @from if that is not 0
 * @RTIT_EVENT_OVERFLOW: the processor dropped packets
 * @RTIT_EVENT_GAP: trace was lost, or records of threads and mappings were
 * @RTIT_EVENT_SKIPPED: @count bytes of trace before this could not be used: they came before the
 *	first PSB, or after an error. With a @count of 0, the rest of the source was not read
 *
 * The last four are always reported. After one, the next event need not continue the one before.
 */
enum rtit_event_type {
	RTIT_EVENT_BRANCH,
	RTIT_EVENT_CALL,
	RTIT_EVENT_RETURN,
	RTIT_EVENT_EDGE,
	RTIT_EVENT_ERROR,
	RTIT_EVENT_OVERFLOW,
	RTIT_EVENT_GAP,
	RTIT_EVENT_SKIPPED,
};

/**
 * enum rtit_reason - why a frame is pushed or popped
 * @RTIT_REASON_NORMAL: it was called, or has returned
 * @RTIT_REASON_FOUND: pushed, but its start was not seen, as when tracing begins within it
 * @RTIT_REASON_RESUMED: pushed because the thread switched to its stack, as a coroutine does
 * @RTIT_REASON_SUSPENDED: popped because the thread switched to another stack
 * @RTIT_REASON_UNWOUND: popped by longjmp, an exception or exec
 * @RTIT_REASON_LOST: popped at an error or a gap; when it really ended is unknown
 * @RTIT_REASON_END: popped because the thread or the trace has ended. This may be reported after
 *	later events of other threads
 */
enum rtit_reason {
	RTIT_REASON_NORMAL,
	RTIT_REASON_FOUND,
	RTIT_REASON_RESUMED,
	RTIT_REASON_SUSPENDED,
	RTIT_REASON_UNWOUND,
	RTIT_REASON_LOST,
	RTIT_REASON_END,
};

/**
 * struct rtit_event - one event; what does not apply to its type is 0
 * @type: an enum rtit_event_type
 * @flags: of a branch or an edge: enum rtit_branch_flags
 * @from: where control was, or 0 if unknown
 * @to: where it went, or 0 if unknown
 * @time: nanoseconds on perf's clock; the TSC for bare packets; 0 in a trace without time
 * @count: see enum rtit_event_type
 * @cpu: where it ran, or -1 if unknown
 * @pid: its process, or -1
 * @tid: its thread, or -1
 * @depth: with RTIT_READ_CALLS: the frames on the thread's stack, for rtit_source__frame()
 * @reason: of a call or return: an enum rtit_reason
 * @name: of an error or loss: its kind in one word, such as "no_code" or "lost_trace"
 * @message: of the same: the cause, and what to do about it
 */
struct rtit_event {
	uint32_t type;
	uint32_t flags;
	uint64_t from;
	uint64_t to;
	uint64_t time;
	uint64_t count;
	int32_t cpu;
	int32_t pid;
	int32_t tid;
	uint32_t depth;
	uint32_t reason;
	const char *name;
	const char *message;
};

/**
 * enum rtit_read_flags - which events to report, besides errors and losses
 * @RTIT_READ_BRANCHES: RTIT_EVENT_BRANCH
 * @RTIT_READ_CALLS: RTIT_EVENT_CALL and RTIT_EVENT_RETURN, each after the branch that causes it
 */
enum rtit_read_flags {
	RTIT_READ_BRANCHES = 1 << 0,
	RTIT_READ_CALLS = 1 << 1,
};

/**
 * rtit_source__events() - read branches, calls, returns, errors and losses, in order of time
 * @source: the source
 * @flags: of enum rtit_read_flags
 * @callback: called with each
 * @context: for @callback
 * @totals: filled in at the end; may be NULL
 * @error: why it failed
 *
 * Return: 0, a negative errno, or what @callback ended it with.
 */
RTIT_API int rtit_source__events(struct rtit_source *source, uint32_t flags,
				 int (*callback)(const struct rtit_event *event, void *context),
				 void *context, struct rtit_totals *totals,
				 struct rtit_error *error);

/**
 * rtit_source__edges() - count the edges of the control flow, for coverage
 * @source: the source
 * @callback: called with each RTIT_EVENT_EDGE, and each error and loss, in no order
 * @context: for @callback
 * @totals: filled in at the end; may be NULL
 * @error: why it failed
 *
 * An edge is a near jump, a near call, or either way out of a conditional branch, if the trace
 * shows its target. It has no time or thread. It may be reported more than once: add the counts.
 * This is much faster than reading each branch.
 *
 * Return: 0, a negative errno, or what @callback ended it with.
 */
RTIT_API int rtit_source__edges(struct rtit_source *source,
				int (*callback)(const struct rtit_event *event, void *context),
				void *context, struct rtit_totals *totals,
				struct rtit_error *error);

/**
 * enum rtit_name_flags - what to look up besides names
 * @RTIT_NAME_LINE: the source file and line, for which an object's DWARF is read on first use
 */
enum rtit_name_flags {
	RTIT_NAME_LINE = 1 << 0,
};

/**
 * struct rtit_location - what is at an address; the strings last as long as the source
 * @size: set this to sizeof(struct rtit_location), so that it can grow
 * @object: the file that holds it, or a name such as "[vdso]"
 * @address: the address in @object, as nm and addr2line have it
 * @function: demangled, or NULL if none is known
 * @symbol: the same as it is in @object, or NULL
 * @offset: from the start of @function
 * @file: the source file, or NULL. For inlined code it is that of the innermost function
 * @line: in @file
 */
struct rtit_location {
	size_t size;
	const char *object;
	uint64_t address;
	const char *function;
	const char *symbol;
	uint64_t offset;
	const char *file;
	uint64_t line;
};

/**
 * rtit_source__locate() - find the object, function and line of an address
 * @source: the source
 * @ip: the address
 * @flags: of enum rtit_name_flags
 * @location: filled in, with zeros on failure
 * @error: why it failed
 *
 * An address means something only in one process at one time. So in the callback for a branch or
 * an event, this looks in that one's address space, and for an edge, at its two ends. Code that
 * the caller has added is found at any time.
 *
 * Return: 0, -ENOENT if no code is known there, or another negative errno.
 */
RTIT_API int rtit_source__locate(struct rtit_source *source, uint64_t ip, uint32_t flags,
				 struct rtit_location *location, struct rtit_error *error);

/**
 * enum rtit_frame_type - how a frame was entered
 * @RTIT_FRAME_CALL: by a call
 * @RTIT_FRAME_TAIL_CALL: by a jump from the next frame out; one return ends both
 * @RTIT_FRAME_KERNEL: by a system call, an interrupt or an exception
 * @RTIT_FRAME_SIGNAL: not by the next frame out: a signal handler, or a call from untraced code
 * @RTIT_FRAME_UNTRACED: it stands for a time without trace, as in the kernel or outside a filter
 * @RTIT_FRAME_OUTERMOST: the trace does not show its caller
 */
enum rtit_frame_type {
	RTIT_FRAME_CALL,
	RTIT_FRAME_TAIL_CALL,
	RTIT_FRAME_KERNEL,
	RTIT_FRAME_SIGNAL,
	RTIT_FRAME_UNTRACED,
	RTIT_FRAME_OUTERMOST,
};

/**
 * struct rtit_frame - one frame of a call stack; the strings last as long as the source
 * @size: set this to sizeof(struct rtit_frame), so that it can grow
 * @function: demangled, or a name in brackets such as "[unknown]" or "[untraced]"
 * @object: the file that holds it, or NULL
 * @entry: the address at which it was entered
 * @call_site: the address of the branch that led to it, or 0
 * @time: when it was entered
 * @call_file: the source file of @call_site, or NULL
 * @call_line: in @call_file
 * @type: an enum rtit_frame_type
 */
struct rtit_frame {
	size_t size;
	const char *function;
	const char *object;
	uint64_t entry;
	uint64_t call_site;
	uint64_t time;
	const char *call_file;
	uint32_t call_line;
	uint32_t type;
};

/**
 * rtit_source__frame() - get a frame of the stack, in the callback for an event
 * @source: a source that is being read with RTIT_READ_CALLS
 * @level: less than the event's depth. 0 is the innermost, which a call or return is about
 * @flags: of enum rtit_name_flags
 * @frame: filled in, with zeros on failure
 * @error: why it failed
 *
 * Return: 0, -ENOENT if there is no such frame, or another negative errno.
 */
RTIT_API int rtit_source__frame(struct rtit_source *source, uint32_t level, uint32_t flags,
				struct rtit_frame *frame, struct rtit_error *error);

/**
 * struct rtit_function - one function of a profile
 * @name: demangled; "[unknown]" stands for all of an object's code that has no symbol
 * @object: the file that holds it
 * @calls: how often it was entered
 * @self_instructions: how many ran in it
 */
struct rtit_function {
	const char *name;
	const char *object;
	uint64_t calls;
	uint64_t self_instructions;
};

/**
 * rtit_source__profile() - decode it all, then list the functions, the most instructions first
 * @source: the source
 * @callback: called with each; NULL for @totals alone, which is faster
 * @context: for @callback
 * @totals: filled in before the first call; may be NULL
 * @error: why it failed
 *
 * Return: 0, a negative errno, or what @callback ended it with.
 */
RTIT_API int rtit_source__profile(struct rtit_source *source,
				  int (*callback)(const struct rtit_function *function,
						  void *context),
				  void *context, struct rtit_totals *totals,
				  struct rtit_error *error);

/**
 * struct rtit_problem - one reason why a result is not exact
 * @name: its kind in one word, as in struct rtit_event; or such as "changed_code" for a doubt that
 *	has no one place in the trace
 * @message: the cause, and what to do about it
 * @object: the file in which it happened, or NULL
 * @count: how often it happened; for "skipped", the bytes
 */
struct rtit_problem {
	const char *name;
	const char *message;
	const char *object;
	uint64_t count;
};

/**
 * rtit_source__problems() - list the reasons why the totals of the last reading were not exact
 * @source: a source that has been read, other than as packets
 * @callback: called with each
 * @context: for @callback
 * @error: why it failed
 *
 * Return: 0, a negative errno, or what @callback ended it with.
 */
RTIT_API int rtit_source__problems(struct rtit_source *source,
				   int (*callback)(const struct rtit_problem *problem,
						   void *context),
				   void *context, struct rtit_error *error);

#ifdef __cplusplus
}
#endif

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * librtit: decode Intel Processor Trace. Open a source, then read it once: as packets, as
 * branches or as a profile.
 *
 * A function that fails returns a negative errno and fills in its struct rtit_error, which may be
 * NULL. The library never prints and never exits. What it passes to a callback lasts only for that
 * call; such structs may grow at their end. A callback returns 0 to go on; anything else ends the
 * reading, and is what the reading function returns. Names come from the traced program, and may
 * hold any bytes.
 */
#ifndef RTIT_H
#define RTIT_H

#include <stddef.h>
#include <stdint.h>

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

#ifdef __cplusplus
}
#endif

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the driver's tests share. They use nothing of librtit: the driver is reached through
 * perf_event_open(2), and its trace is read by libipt. A helper that cannot do its job fails the
 * test with the reason, unless it is said to return an error.
 */
#ifndef DRIVER_SUPPORT_H
#define DRIVER_SUPPORT_H

#include <intel-pt.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "uapi/rtit.h"

#define PAGE   4096UL
#define NOBODY 65534

#define NO_LOSSLESS "this kernel lacks CONFIG_USER_RETURN_NOTIFIER"

/* Seconds to wait for what should happen at once. A loaded host may stall a guest for long. */
#define PATIENCE 30

/* attr.config, as format/ describes it */
#define CONFIG_PT	  (1ULL << 0)
#define CONFIG_CYC	  (1ULL << 1)
#define CONFIG_MTC	  (1ULL << 9)
#define CONFIG_TSC	  (1ULL << 10)
#define CONFIG_PTW	  (1ULL << 12)
#define CONFIG_BRANCH	  (1ULL << 13)
#define CONFIG_MTC_PERIOD 14

/* machine.c */

#define PMUS "/sys/bus/event_source/devices"

__attribute__((noreturn, format(printf, 1, 2))) void die(const char *format, ...);
/*
 * The file's text without its last newline, or NULL if unreadable. The result stays valid during
 * one more call.
 */
__attribute__((format(printf, 1, 2))) const char *file_text(const char *format, ...);
bool file_write(const char *path, const char *text);
/* Change a file of sysfs or procfs until settings_restore(). False if it cannot be written. */
bool setting_change(const char *path, const char *text);
void settings_restore(void);

/* Why no test can run here, or NULL. */
const char *driver_missing(void);
const char *driver_name(void);
/* A PMU's number for attr.type, or -1. */
int pmu_type(const char *pmu);
/* The attr.type of the kernel's own driver, or -1. */
int in_tree_type(void);
unsigned int cap(const char *name);
/* Whether the module's use count falls to 0 before long. */
bool driver_falls_idle(void);

/* The CPUs that this process was allowed when it first asked. */
int cpu_count(void);
int cpu_at(int index);
void move_to(pid_t pid, int cpu);
/* Of this thread, so far. */
long context_switches(void);
double now(void);

/* capture.c */

#define MAX_GAPS 4096

struct capture {
	int fd;
	struct perf_event_mmap_page *control;
	uint8_t *aux;
	uint8_t *trace; /* all that was drained */
	size_t size;
	size_t room;
	bool wrapped; /* a snapshot whose start was overwritten */
	size_t gaps[MAX_GAPS]; /* offsets in trace */
	size_t nr_gaps;
	size_t nr_partial;
	size_t nr_holds;
	size_t nr_releases;
	size_t records[PERF_RECORD_MAX];
};

/* A disabled event for user mode. */
struct perf_event_attr trace_attr(void);
struct perf_event_attr lossless_attr(void);
/* These return a negative errno. */
int event_open(const struct perf_event_attr *attr, pid_t pid, int cpu, int group, int flags);
int event_try(const struct perf_event_attr *attr, pid_t pid, int cpu);
int capture_map_aux(struct capture *capture, size_t pages, bool snapshot);

/* Takes over @fd, which may be an error of event_open(), and maps its sideband ring. */
struct capture *capture_new(int fd);
struct capture *capture_open(const struct perf_event_attr *attr, pid_t pid, int cpu, size_t pages);
struct capture *capture_start(const struct perf_event_attr *attr, pid_t pid, int cpu, size_t pages);
void capture_enable(struct capture *capture);
void capture_flush(struct capture *capture);
void capture_drain(struct capture *capture);
void capture_stop(struct capture *capture);
void capture_take_snapshot(struct capture *capture);
void capture_free(struct capture *capture);

/* walk.c: code whose trace is known */

#define STONES	       251
#define BYTES_PER_STEP 5

extern const char __executable_start[], stones_start[], stones_end[];

/*
 * Take @steps indirect jumps round a circle of jump targets ("stones"), from where this thread last
 * stopped.
 */
void walk(uint64_t steps);
void walk_rewind(void);
/* Walk in stages short enough for @capture's buffer, and drain it after each. */
void walk_drained(struct capture *capture, uint64_t steps);
/* The stone at @ip, or -1. */
int stone_at(uint64_t ip);
long fib(long n);
void tour(void);
void tour_end(void);

/* tally.c: checking a trace against a walk */

struct tally {
	uint64_t steps;
	uint64_t breaks; /* steps out of order, with no gap or overflow to explain it */
	uint64_t errors; /* bad packets, and a start without a PSB */
	uint64_t gaps;
	uint64_t kernel_ips;
	uint64_t packets[ppt_ptw + 1];
	int next; /* the stone that should follow, or -1 if trace was lost since the last */
};

struct pt_config decoder_config(uint8_t *trace, size_t size);
/* With @shared, other threads' steps may come between any two times that tracing is enabled. */
void tally_add(struct tally *tally, const struct capture *capture, bool shared);
struct tally tally_of(const struct capture *capture);
/* Each of the @steps is in the trace, or else its loss was reported. */
bool tally_honest(const struct tally *tally, uint64_t steps);
/* Like tally_honest(), and the only losses are those that the processor itself may cause. */
bool tally_whole(const struct tally *tally, uint64_t steps);
/* Trace a walk of this thread from start to end. */
bool traces_whole(const struct perf_event_attr *attr, size_t pages, uint64_t steps);

/* target.c: another process to trace */

struct target {
	pid_t pid;
	int pidfd;
	int gate;
	uint64_t steps; /* for each thread */
	int threads;
	uint64_t *progress; /* steps taken by all, in shared memory */
};

typedef void target_fn(const struct target *target);

void target_walk(const struct target *target);
/* Fork a process that runs @fn in each of @threads once it is released. */
struct target target_spawn(target_fn *fn, int threads, uint64_t steps);
void target_release(const struct target *target);
/* Drain the captures @delay_us after each wake-up, until the target has exited. */
void target_follow(struct target *target, struct capture **captures, int count, int delay_us);
bool target_exits(const struct target *target, double seconds);
/* Its wait status. A job-control stop counts too. */
int target_reap(struct target *target);
/* Whether the target blocks in the driver's lossless wait before long. */
bool target_gets_held(const struct target *target);

#endif

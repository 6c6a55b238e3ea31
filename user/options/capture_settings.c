// SPDX-License-Identifier: GPL-2.0
/* Every setting of a capture. Their conflicts are in capture_config.c. */
#include "options/capture_config.h"

#define EVERYWHERE  (IN_API | IN_FILE)
#define TARGET	    (EVERYWHERE | IN_CLI_TARGET)
#define TRACING	    (EVERYWHERE | IN_CLI_TRACING)
#define TRIGGERS    (EVERYWHERE | IN_CLI_TRIGGERS)
#define DAEMON	    (EVERYWHERE | IN_CLI_START)
#define MAX_SECONDS 1000000000

const struct setting capture_settings[] = {
	{ "pid", SETTING_PIDS, IN_API | IN_CLI_TARGET, .letter = 'p', "pid", "PID[,PID...]",
	  "Running processes, and the children that they start" },
	{ "start_time", SETTING_NUMBER, IN_API, 0, .max = INT64_MAX },
	{ "on_exec", SETTING_FLAG, .scope = IN_API },
	{ "pidfile", SETTING_PATH, .scope = IN_FILE },
	{ "descendants", SETTING_FLAG, TARGET, .option = "descendants",
	  .help = "With -p: also the descendants that already exist" },
	{ "all_cpus", SETTING_FLAG, IN_CLI_TARGET, .letter = 'a', "all-cpus",
	  .help = "Everything that runs" },
	{ "cpus", SETTING_CPUS, TARGET, .letter = 'C', NULL, "CPUS",
	  "Everything that runs on these CPUs, such as 0,2-3" },
	{ "cgroup_id", SETTING_NUMBER, IN_API, 1, .max = INT64_MAX },
	{ "cgroup", SETTING_TEXT, IN_FILE | IN_CLI_TARGET, 1, .option = "cgroup", "PATH",
	  "Everything that runs in a cgroup" },

	{ "event", SETTING_TEXT, TRACING, .letter = 'e', "event", "EVENT",
	  "The event, in perf's syntax: rtit/cyc,psb_period=3/uk" },
	{ "filter", SETTING_TEXT, IN_FILE | IN_CLI_TRACING, 1, .option = "filter", "SPEC",
	  "Address filters: 'filter main @ ./prog'" },
	{ "buffer_size", SETTING_SIZE, TRACING, CAPTURE_MIN_AUX_SIZE, CAPTURE_MAX_AUX_SIZE,
	  .letter = 'm', NULL, "SIZE",
	  .help = "Size of each trace buffer (default 32M, or what may be locked)" },
	{ "per_thread", SETTING_FLAG, TRACING, .option = "per-thread",
	  .help = "One buffer for each thread; new threads are not traced" },
	{ "snapshot", SETTING_FLAG, IN_CLI_TRACING, .option = "snapshot",
	  .help = "Keep only the end of the trace" },
	{ "lossless", SETTING_FLAG, TRACING, .option = "lossless",
	  .help = "Make the target wait rather than lose trace" },
	{ "backlog", SETTING_SIZE, IN_CLI_TRACING, CAPTURE_MIN_BACKLOG, CAPTURE_MAX_BACKLOG,
	  .option = "backlog", "SIZE",
	  "Memory for trace that waits to be decoded (default a quarter of what is free; 0 for none)",
	  .allows_zero = true },
	{ "sample", SETTING_TEXT, IN_CLI_RECORD, 1, .option = "sample", "EVENT",
	  "Also sample EVENT, such as cycles:P or cpu-clock/freq=1000/" },

	{ "buildid_cache", SETTING_FLAG, TRIGGERS | IN_CLI_RECORD, .letter = 'N',
	  "no-buildid-cache", .help = "Do not copy the programs that ran to the build-ID cache",
	  .negated = true },

	{ "cpu_budget", SETTING_PERCENT, DAEMON, .option = "cpu-budget", "N%",
	  "Trace only in short windows, so that rtitd uses this share of one CPU" },
	{ "totals", SETTING_FLAG, DAEMON, .option = "totals",
	  .help = "Decode and count, even though there is a trigger" },
	{ "stacks", SETTING_FLAG, DAEMON, .option = "stacks",
	  .help = "Also keep call stacks and time, which is slower" },
	{ "durations", SETTING_FLAG, DAEMON, .option = "durations",
	  .help = "Keep call stacks, and how long each function's calls take" },
	{ "on_demand", SETTING_FLAG, DAEMON, .option = "on-demand",
	  .help = "Keep recent trace, for snapshots on request" },
	{ "export", SETTING_FLAG, .scope = IN_FILE },

	{ "on_crash", SETTING_FLAG, TRIGGERS, .option = "on-crash",
	  .help = "Take a snapshot at SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT or SIGTRAP" },
	{ "on", SETTING_LIST, TRIGGERS, .option = "on", "FUNC[@FILE]",
	  "Take a snapshot when FUNC is called" },
	{ "slower_than", SETTING_LIST, TRIGGERS, .option = "slower-than", "FUNC[@FILE]=T",
	  "Take a snapshot when a call of FUNC has lasted longer than T, such as 5ms" },
	{ "stuck", SETTING_LIST, TRIGGERS, .option = "stuck", "FUNC[@FILE]=T",
	  "Take a snapshot while a call of FUNC that has lasted T is still running" },
	{ "on_usdt", SETTING_LIST, TRIGGERS, .option = "on-usdt", "PROVIDER:NAME[@FILE]",
	  "Take a snapshot at this USDT probe" },
	{ "count", SETTING_NUMBER, TRIGGERS, 0, UINT32_MAX, .option = "count", "N",
	  "Let the triggers take N snapshots; 0 for no limit" },
	{ "min_interval", SETTING_DURATION, TRIGGERS, 0, MAX_SECONDS, .option = "min-interval", "T",
	  "Ignore the triggers for T after each snapshot (default 1s)" },
	{ "unwind", SETTING_FLAG, TRIGGERS, .option = "no-unwind",
	  .help = "Do not add the threads' real stacks to a snapshot", .negated = true },
	{},
};

const struct setting *capture_settings__first_set(const json_t *json, unsigned int scope)
{
	for (const struct setting *setting = capture_settings; setting->name; setting++)
		if ((setting->scope & scope) && json_object_get(json, setting->name))
			return setting;
	return NULL;
}

// SPDX-License-Identifier: GPL-2.0
/*
 * Permission, locked memory and other tracers are judged by a real capture of this process, so the
 * doctor says of them exactly what any other subcommand would.
 */
#include <inttypes.h>
#include <string.h>
#include <unistd.h>
#include "capture/internal.h"
#include "rtit/doctor.h"
#include "util/file.h"
#include "util/parse.h"

#define KIB	    1024
#define MAX_HOLDERS 5

static const char no_trace[] = "the processor wrote no trace; "
			       "stop any virtual machine (Broadwell cannot trace beside one), "
			       "and read the kernel's log";

struct trial {
	struct rtit_error error;
	struct rtit_error warning;
	u64 aux_size;
	u64 trace_bytes;
};

static int ignore_record(void *context __maybe_unused,
			 const struct perf_event_header *record __maybe_unused)
{
	return 0;
}

static int ignore_trace(void *context __maybe_unused, const struct ring_trace *trace __maybe_unused)
{
	return 0;
}

static int attempt(struct trial *trial, struct capture_options options)
{
	const struct capture_sink sink = { .record = ignore_record, .trace = ignore_trace };
	struct capture capture;
	int err;

	options.pid = getpid();
	err = capture__open(&capture, &options, &trial->error);
	if (!err) {
		capture__start(&capture);
		capture__finish(&capture, &sink);
	}
	trial->warning = capture.warning;
	trial->aux_size = capture.aux_size;
	trial->trace_bytes = capture.trace_bytes;
	capture__close(&capture);
	return err;
}

static bool has_perf_event(s32 pid)
{
	static const char wanted[] = "anon_inode:[perf_event]";
	const struct dirent *entry;
	bool found = false;
	char text[64];
	DIR *files;

	snprintf(text, sizeof(text), "/proc/%d/fd", pid);
	files = opendir(text);
	if (!files)
		return false;
	while (!found && (entry = readdir(files))) {
		ssize_t size = readlinkat(dirfd(files), entry->d_name, text, sizeof(text));

		found = size == sizeof(wanted) - 1 && !memcmp(text, wanted, size);
	}
	closedir(files);
	return found;
}

/* The kernel does not say which PMU an open event is of, so these are only the candidates. */
static void report_holders(struct doctor *doctor)
{
	DIR *processes = opendir("/proc");
	int count = 0;
	s32 pid;

	while (count < MAX_HOLDERS && (pid = proc__next_id(processes))) {
		char name[64];

		if (!has_perf_event(pid))
			continue;
		file__read(name, sizeof(name), "/proc/%d/comm", pid);
		/* A semicolon would start the remedy. */
		for (char *c = strchr(name, ';'); c; c = strchr(c, ';'))
			*c = ',';
		doctor__report(doctor, FINDING_NOTE, "busy", "process %d (%s) has perf events open",
			       pid, parse__trim(name));
		count++;
	}
	if (processes)
		closedir(processes);
	if (count)
		return;
	if (geteuid())
		doctor__report(
			doctor, FINDING_NOTE, "busy",
			"none of your processes has a perf event open; run 'sudo rtit doctor' to see the others");
	else
		doctor__report(
			doctor, FINDING_NOTE, "busy",
			"no process here has a perf event open; look outside this container, or for a debugger or firmware that traces");
}

/* The buffers shrink to fit. Asking for the whole default brings out why they had to. */
static void check_memory(struct doctor *doctor, u64 aux_size)
{
	const struct capture_options options = { .aux_size = CAPTURE_DEFAULT_AUX_SIZE };
	struct trial whole;

	if (aux_size < options.aux_size && attempt(&whole, options))
		doctor__report(doctor, FINDING_NOTE, "memory", "only %" PRIu64 "K a CPU: %s",
			       aux_size / KIB, whole.error.message);
	else
		doctor__report(doctor, FINDING_OK, "memory", "trace buffers of %" PRIu64 "K a CPU",
			       aux_size / KIB);
}

static void check_lossless(struct doctor *doctor)
{
	const struct capture_options options = { .lossless = true };
	struct trial trial;

	if (attempt(&trial, options))
		doctor__report(doctor, FINDING_NOTE, "lossless", "%s", trial.error.message);
	else
		doctor__report(doctor, FINDING_OK, "lossless", "a task can wait for its reader");
}

void doctor__try_tracing(struct doctor *doctor)
{
	struct trial trial;
	int err = attempt(&trial, (struct capture_options){});

	if (err == -EBUSY)
		report_holders(doctor);
	if (!err && !trial.trace_bytes)
		err = error__set(&trial.error, EIO, "%s",
				 trial.warning.message[0] ? trial.warning.message : no_trace);
	if (err) {
		doctor__report(doctor, FINDING_FAIL, "tracing", "%s", trial.error.message);
		return;
	}
	doctor__report(doctor, FINDING_OK, "tracing", "a trial wrote %" PRIu64 " bytes of trace",
		       trial.trace_bytes);
	if (trial.warning.message[0])
		doctor__report(doctor, FINDING_NOTE, "tracing", "%s", trial.warning.message);
	check_memory(doctor, trial.aux_size);
	if (doctor->pmu.is_rtit)
		check_lossless(doctor);
}

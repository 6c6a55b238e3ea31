/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One capture that the daemon holds, with a thread that decodes it in place, waits for its
 * triggers, or both. Its totals stay when the target has gone. Any thread that has a reference may
 * call these.
 */
#ifndef RTITD_JOB_H
#define RTITD_JOB_H

#include "export/format.h"
#include "options/capture_config.h"

struct job;

struct job_status {
	enum job_state {
		JOB_TRACING,
		JOB_FINISHED,
		JOB_FAILED
	} state;
	u64 decoded_bytes;
	u64 lost_time; /* for which its buffers have stood full, at least */
	struct totals totals; /* of an exported capture, recently; without problems */
	u64 held_time;
	u64 paused_time; /* for which tracing was off, to keep to the CPU budget */
	u64 snapshots;
	u64 missed_triggers; /* that came too soon after another, or whose snapshot failed */
};

/* Tracing is on, or armed, when this returns. It takes over @config only if it succeeds. */
int job__start(struct job **job, u64 id, struct capture_config *config, struct rtit_error *error);
/* End tracing, and wait for its thread. Call it once. */
void job__stop(struct job *job);

struct job *job__get(struct job *job);
/* The last reference must not go before job__stop(). @job may be NULL. */
void job__put(struct job *job);

u64 job__id(const struct job *job);
/* Its name if it has one, or else its ID. */
const char *job__label(const struct job *job);
const struct capture_config *job__config(const struct job *job);
struct job_status job__status(struct job *job);
/* Lines about the processes that it has left out, to free; or NULL. */
char *job__start_warnings(const struct job *job);
/* As the HTTP API shows it; NULL without memory. */
json_t *job__describe(struct job *job);

static inline bool job__is_tracing(struct job *job)
{
	return job__status(job).state == JOB_TRACING;
}

/*
 * The profile of all that has been traced up to now. It has at least @flags, and the result is
 * -EINVAL if the capture does not collect that much.
 */
int job__profile(struct job *job, unsigned int flags, struct profile *profile,
		 struct rtit_error *error);
/* Take a snapshot now, and wait until it is in the store as @name. */
int job__snapshot(struct job *job, char name[NAME_MAX], struct rtit_error *error);

#endif

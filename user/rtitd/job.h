/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One capture that the daemon holds, with a thread that decodes it in place, waits for its
 * triggers, or both. Its totals stay when the target has gone. Any thread that has a reference may
 * call these.
 */
#ifndef RTITD_JOB_H
#define RTITD_JOB_H

#include "export/report.h"
#include "rtitd/order.h"

struct job;

struct job_status {
	enum job_state {
		JOB_TRACING,
		JOB_FINISHED,
		JOB_FAILED
	} state;
	u64 decoded_bytes;
	u64 lost_time; /* for which its buffers have stood full, at least */
	struct totals totals; /* of an exported capture, a moment ago; without problems */
	u64 snapshots;
	u64 missed_triggers; /* that came too soon after another, or whose snapshot failed */
};

/* Tracing is on, or armed, when this returns. It takes over @order only if it succeeds. */
int job__start(struct job **job, u64 id, struct order *order, struct rtit_error *error);
/* End tracing, and wait for its thread. Call it once. */
void job__stop(struct job *job);

struct job *job__get(struct job *job);
/* The last reference must not go before job__stop(). @job may be NULL. */
void job__put(struct job *job);

u64 job__id(const struct job *job);
/* Its name if it has one, or else its ID. */
const char *job__label(const struct job *job);
const struct order *job__order(const struct job *job);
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
 * All that has been traced up to now. It lasts as long as the caller's reference. -EINVAL if the
 * capture does not gather what @format needs.
 */
int job__report(struct job *job, const struct report_format *format, struct report *report,
		struct rtit_error *error);
/* Take a snapshot now, and wait until it is in the store as @name. */
int job__snapshot(struct job *job, char name[NAME_MAX], struct rtit_error *error);

#endif

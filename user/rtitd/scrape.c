// SPDX-License-Identifier: GPL-2.0
/* What Prometheus and profile scrapers read. Anyone who can reach the port can, so it is little. */
#include <inttypes.h>
#include <pthread.h>
#include <string.h>
#include "options/profile_request.h"
#include "rtitd/jobs.h"
#include "rtitd/services.h"
#include "util/parse.h"

#define DEFAULT_SECONDS "30"
#define MAX_SECONDS	300

struct capture_metrics {
	const char *name;
	bool has_totals;
	u64 up;
	struct job_status status;
};

static const struct metric {
	const char *name;
	const char *help;
	size_t offset; /* of a u64 in struct capture_metrics */
	bool of_totals;
	bool nanoseconds;
} metrics[] = {
#define OF(field) offsetof(struct capture_metrics, field)
	{ "capture_up", "Whether the capture is tracing.", OF(up), false, false },
	{ "instructions_total", "Instructions that ran.", OF(status.totals.instructions), true,
	  false },
	{ "branches_total", "Branches that were taken.", OF(status.totals.branches), true, false },
	{ "calls_total", "Call instructions that ran.", OF(status.totals.calls), true, false },
	{ "trace_bytes_total", "Trace that was decoded.", OF(status.totals.trace_bytes), true,
	  false },
	{ "errors_total", "Errors in decoding.", OF(status.totals.errors), true, false },
	{ "overflows_total", "Times that the processor dropped packets.",
	  OF(status.totals.overflows), true, false },
	{ "gaps_total", "Times that trace was lost.", OF(status.totals.gaps), true, false },
	{ "lost_seconds_total", "How long, at least, buffers stood full.", OF(status.lost_time),
	  true, true },
	{ "paused_seconds_total", "How long tracing was off, to keep to the CPU budget.",
	  OF(status.paused_time), true, true },
	{ "held_seconds_total", "How long threads waited for rtitd.", OF(status.held_time), true,
	  true },
	{ "snapshots_total", "Snapshots that were stored.", OF(status.snapshots), false, false },
	{ "missed_triggers_total", "Triggers that left no snapshot.", OF(status.missed_triggers),
	  false, false },
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t interruption = PTHREAD_COND_INITIALIZER;
static bool interrupted;

static void list_exported(struct job_list *list)
{
	size_t kept = 0;

	jobs__list(list);
	for (size_t i = 0; i < list->count; i++) {
		if (job__config(list->jobs[i])->exported)
			list->jobs[kept++] = list->jobs[i];
		else
			job__put(list->jobs[i]);
	}
	list->count = kept;
}

static struct capture_metrics read_job(struct job *job)
{
	struct capture_metrics reading = { .name = job__label(job), .status = job__status(job) };

	reading.has_totals = job__config(job)->totals;
	reading.up = reading.status.state == JOB_TRACING;
	return reading;
}

/* A capture's name has no character that a label would need escaped. */
static void print_metric(FILE *out, const struct metric *metric,
			 const struct capture_metrics *readings, size_t count)
{
	fprintf(out, "# HELP rtit_%s %s\n# TYPE rtit_%s %s\n", metric->name, metric->help,
		metric->name, strstr(metric->name, "_total") ? "counter" : "gauge");
	for (const struct capture_metrics *reading = readings; reading < readings + count;
	     reading++) {
		u64 value = *(const u64 *)((const char *)reading + metric->offset);

		if (metric->of_totals && !reading->has_totals)
			continue;
		fprintf(out, "rtit_%s{capture=\"%s\"} ", metric->name, reading->name);
		if (metric->nanoseconds)
			fprintf(out, "%.9f\n", (double)value / 1e9);
		else
			fprintf(out, "%" PRIu64 "\n", value);
	}
}

static int show_metrics(struct exchange *exchange)
{
	struct capture_metrics *readings = calloc(MAX_JOBS, sizeof(*readings));
	struct job_list list;

	if (!readings)
		return error__no_memory(&exchange->error);
	list_exported(&list);
	for (size_t i = 0; i < list.count; i++)
		readings[i] = read_job(list.jobs[i]);
	for (size_t i = 0; i < ARRAY_SIZE(metrics); i++)
		print_metric(exchange->out, &metrics[i], readings, list.count);
	job_list__put(&list);
	free(readings);
	exchange->type = "text/plain; version=0.0.4; charset=utf-8";
	return 0;
}

void scrape__interrupt(void)
{
	pthread_mutex_lock(&lock);
	interrupted = true;
	pthread_cond_broadcast(&interruption);
	pthread_mutex_unlock(&lock);
}

static int wait_seconds(u64 seconds, struct rtit_error *error)
{
	struct timespec end;
	int err = 0;

	clock_gettime(CLOCK_MONOTONIC, &end);
	end.tv_sec += (time_t)seconds;
	pthread_mutex_lock(&lock);
	while (!interrupted && !err)
		err = pthread_cond_clockwait(&interruption, &lock, CLOCK_MONOTONIC, &end);
	pthread_mutex_unlock(&lock);
	return err ? 0 : error__set(error, EINTR, "rtitd is stopping");
}

static int print_interval(struct exchange *exchange, struct job *job, u64 seconds)
{
	struct profile before = {}, after = {}, interval = {};
	struct rtit_error *error = &exchange->error;
	const struct profile_format *pprof;
	int err = profile_format__find(profile_formats, "pprof", &pprof, error);

	err = err ?: job__profile(job, pprof->needs, &before, error);
	err = err ?: wait_seconds(seconds, error);
	err = err ?: job__profile(job, pprof->needs, &after, error);
	if (!err && profile__subtract(&interval, &after, &before))
		err = error__no_memory(error);
	/* The target may have been idle for some of it. */
	if (!interval.totals.budgeted)
		interval.totals.elapsed_time = seconds * NS_PER_S;
	if (!err && pprof__print_scrape(exchange->out, &interval))
		err = error__no_memory(error);
	profile__free(&before);
	profile__free(&after);
	profile__free(&interval);
	exchange->type = pprof->media_type;
	return err;
}

static int show_profile(struct exchange *exchange)
{
	const char *name = exchange__parameter(exchange, "capture", NULL);
	struct rtit_error *error = &exchange->error;
	struct job *job = NULL;
	struct job_list list;
	size_t matches = 0;
	u64 seconds;
	int err;

	if (!parse__number(exchange__parameter(exchange, "seconds", DEFAULT_SECONDS), &seconds) ||
	    !seconds || seconds > MAX_SECONDS)
		return error__set(error, EINVAL, "seconds must be from 1 to %d", MAX_SECONDS);
	list_exported(&list);
	for (size_t i = 0; i < list.count; i++)
		if ((name ? !strcmp(name, job__label(list.jobs[i])) :
			    job__config(list.jobs[i])->totals) &&
		    !matches++)
			job = job__get(list.jobs[i]);
	job_list__put(&list);
	if (!job)
		err = error__set(error, ENOENT, "no such capture is running and exported");
	else if (matches > 1)
		err = error__set(error, EINVAL, "several captures are exported; add &capture=NAME");
	else
		err = print_interval(exchange, job, seconds);
	job__put(job);
	return err;
}

static const struct route routes[] = {
	{ MHD_HTTP_METHOD_GET, "/metrics", show_metrics },
	{ MHD_HTTP_METHOD_GET, "/debug/pprof/profile", show_profile },
	{},
};

const struct service scrape_service = { .routes = routes, .max_connections = 64 };

// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include "capture/capture.h"
#include "export/escape.h"
#include "rtitd/job.h"
#include "rtitd/log.h"
#include "rtitd/quotas.h"
#include "rtitd/sentry.h"
#include "rtitd/target.h"
#include "source/open.h"
#include "util/monotonic.h"

/* How long a caller may wait for the capture's thread to notice it. */
#define POLL_MS 100
/* How long a reader then waits for decoding to catch up with the target. */
#define CATCH_UP_MS	 2000
#define LOSS_INTERVAL_MS 10000

/* For the counters: how often quiet trace is fetched, and the share of time that counting takes. */
#define FLUSH_MS	 1000
#define COUNT_TIME_SHARE 100

/* Something that only the capture's thread may do, asked for by another. */
struct errand {
	struct errand *next;
	struct report *report; /* NULL for a snapshot */
	char *name;
	struct rtit_error *error;
	int result;
	bool done;
};

struct job {
	u64 id;
	char label[MAX_NAME_LENGTH + 1];
	struct order *order;
	struct profile_options gathers;
	atomic_uint refs;
	atomic_bool stopping;
	pthread_t thread;
	size_t left_out; /* descendants that were not asked for */
	struct omissions skipped; /* and those that could not be traced */

	/* The thread's own while it runs; after that, under @lock. */
	struct source *source; /* with @profile, NULL if it keeps no totals */
	struct profile *profile;
	struct sentry *sentry; /* NULL if it has no triggers, or none is left to fire */
	struct sentry_counts counts;
	u64 logged_loss;
	s64 next_loss_ms;
	s64 next_flush_ms;
	u64 next_count_ns;
	struct totals totals;
	u64 logged_omissions;
	bool behind; /* the last catching up ran out of time */

	pthread_mutex_t lock;
	pthread_cond_t served;
	struct errand *errands;
	struct job_status status;
	struct rtit_error failure;
};

/* The functions that return whether there is "more" give 1, 0 at the end, or a negative errno. */

static int catch_up(struct job *job, struct rtit_error *error)
{
	bool caught_up;
	int more = pipeline__catch_up(profile__pipeline(job->profile), CATCH_UP_MS, &caught_up,
				      error);

	job->behind = !caught_up;
	return more;
}

static int work(struct job *job, bool asked, struct rtit_error *error)
{
	int more = !job->stopping, watching;

	job->behind = false;
	if (job->profile)
		more = asked ? catch_up(job, error) :
			       pipeline__advance(profile__pipeline(job->profile), POLL_MS, error);
	if (more < 0 || !job->sentry)
		return job->profile ? more : 0;
	watching = sentry__watch(job->sentry, job->profile || asked || !more ? 0 : POLL_MS, error);
	if (!watching && job->profile) {
		sentry__close(job->sentry);
		job->sentry = NULL;
		return more;
	}
	return MIN(more, watching);
}

static void run_errand(struct job *job, struct errand *errand, bool failed)
{
	if (errand->report) {
		errand->result = profile__report(job->profile, errand->report, errand->error);
		errand->report->totals.partial |= failed || job->behind;
	} else if (job->sentry) {
		errand->result = sentry__fire(job->sentry, errand->name, errand->error);
	} else {
		errand->result = error__set(
			errand->error, EBUSY,
			"capture %s has finished, or has taken all its snapshots; read a stored one with -i",
			job->label);
	}
}

static void log_loss(struct job *job, u64 lost_time, bool last)
{
	if (lost_time == job->logged_loss || (!last && monotonic_ms() < job->next_loss_ms))
		return;
	log__line(LOG_WARNING,
		  "capture %s: decoding fell behind, and at least %.3f s went untraced; %s",
		  job->label, (double)(lost_time - job->logged_loss) / 1e9,
		  source__status(job->source)->remedy);
	job->logged_loss = lost_time;
	job->next_loss_ms = monotonic_ms() + LOSS_INTERVAL_MS;
}

static void log_omissions(struct job *job, const struct omissions *omissions)
{
	struct rtit_error text;

	for (; omissions__explain(omissions, job->logged_omissions, &text); job->logged_omissions++)
		log__line(LOG_WARNING, "capture %s: %s", job->label, text.message);
}

/* Keep @job->totals recent, so that a scrape need not disturb this thread. */
static void count(struct job *job, u64 decoded, bool last)
{
	u64 now = monotonic_ns();

	if (!last && !job->order->options.cpu_budget && monotonic_ms() >= job->next_flush_ms) {
		source__flush(job->source);
		job->next_flush_ms = monotonic_ms() + FLUSH_MS;
	}
	if (last || (decoded != job->totals.trace_bytes && now >= job->next_count_ns)) {
		profile__count(job->profile, &job->totals);
		job->next_count_ns = now + (monotonic_ns() - now) * COUNT_TIME_SHARE;
	} else if (decoded == job->totals.trace_bytes) {
		totals__add_source(&job->totals, job->source);
	}
}

static struct job_status measure(struct job *job, int more)
{
	struct job_status status = { .snapshots = job->counts.snapshots };

	status.state = more > 0 ? JOB_TRACING : more ? JOB_FAILED : JOB_FINISHED;
	status.missed_triggers = job->counts.missed + job->counts.failed;
	if (job->profile) {
		status.decoded_bytes = pipeline__progress(profile__pipeline(job->profile)).decoded;
		status.lost_time = source__lost_time(job->source);
		log_loss(job, status.lost_time, more <= 0);
		log_omissions(job, &source__status(job->source)->omissions);
		if (job->order->exported)
			count(job, status.decoded_bytes, more <= 0);
		status.totals = job->totals;
	}
	return status;
}

/* The processor is free for others before anyone hears that the capture has ended. */
static void let_go(struct job *job)
{
	sentry__close(job->sentry);
	job->sentry = NULL;
	if (job->source)
		source__retire(job->source);
}

static void *run(void *context)
{
	struct job *job = context;
	struct errand *errands = NULL;
	struct job_status status;
	struct rtit_error error;
	int more;

	do {
		more = work(job, errands, &error);
		for (struct errand *errand = errands; errand; errand = errand->next)
			run_errand(job, errand, more < 0);
		status = measure(job, more);
		if (more <= 0)
			let_go(job);

		pthread_mutex_lock(&job->lock);
		for (; errands; errands = errands->next)
			errands->done = true;
		errands = job->errands;
		job->errands = NULL;
		job->status = status;
		if (more < 0)
			job->failure = error;
		pthread_cond_broadcast(&job->served);
		pthread_mutex_unlock(&job->lock);
	} while (more > 0);

	if (more)
		log__line(LOG_ERR, "capture %s failed: %s", job->label, error.message);
	else
		log__line(LOG_INFO, "capture %s has finished", job->label);
	return NULL;
}

/* Once the thread has ended, the caller runs the errand itself. */
static int send_errand(struct job *job, struct errand *errand)
{
	pthread_mutex_lock(&job->lock);
	if (job->status.state == JOB_TRACING) {
		errand->next = job->errands;
		job->errands = errand;
	}
	while (!errand->done && job->status.state == JOB_TRACING)
		pthread_cond_wait(&job->served, &job->lock);
	if (!errand->done)
		run_errand(job, errand, job->status.state == JOB_FAILED);
	pthread_mutex_unlock(&job->lock);
	return errand->result;
}

int job__report(struct job *job, const struct report_format *format, struct report *report,
		struct rtit_error *error)
{
	static const struct profile_options most = { .functions = true, .stacks = true };

	if (!job->order->totals)
		return error__set(
			error, EINVAL,
			"capture %s only waits for triggers; start it with totals, or read a snapshot",
			job->label);
	if (!report_format__fits(format, &most))
		return error__set(
			error, EINVAL,
			"the format %s is made only from a snapshot; start the capture with on_demand",
			format->name);
	if (format->needs.durations && !job->gathers.durations)
		return error__set(error, EINVAL,
				  "capture %s does not time each call; start it with durations",
				  job->label);
	if (!report_format__fits(format, &job->gathers))
		return error__set(error, EINVAL,
				  "capture %s keeps no call stacks or times; start it with stacks",
				  job->label);
	return send_errand(job, &(struct errand){ .report = report, .error = error });
}

int job__snapshot(struct job *job, char name[NAME_MAX], struct rtit_error *error)
{
	if (!job->order->triggers)
		return error__set(
			error, EINVAL,
			"capture %s keeps no history; start it with a trigger, or on_demand",
			job->label);
	return send_errand(job, &(struct errand){ .name = name, .error = error });
}

struct job_status job__status(struct job *job)
{
	struct job_status status;

	pthread_mutex_lock(&job->lock);
	status = job->status;
	pthread_mutex_unlock(&job->lock);
	return status;
}

char *job__start_warnings(const struct job *job)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return NULL;
	if (job->left_out)
		fprintf(out,
			"the target has %zu %s already, which the capture leaves out; ask for them with --descendants\n",
			job->left_out, job->left_out == 1 ? "descendant" : "descendants");
	text__status(out, "", &(struct source_status){ .omissions = job->skipped });
	fclose(out);
	return text;
}

json_t *job__describe(struct job *job)
{
	static const char *const states[] = { "tracing", "finished", "failed" };
	struct job_status status = job__status(job);
	const struct order *order = job->order;

	return json_pack("{sI ss* ss so sI sf sI sI so*}", "id", (json_int_t)job->id, "name",
			 order->name[0] ? order->name : NULL, "state", states[status.state],
			 "target", escape__json(order->target), "decoded_bytes",
			 (json_int_t)status.decoded_bytes, "lost_seconds",
			 (double)status.lost_time / 1e9, "snapshots", (json_int_t)status.snapshots,
			 "missed_triggers", (json_int_t)status.missed_triggers, "error",
			 status.state == JOB_FAILED ? escape__json(job->failure.message) : NULL);
}

u64 job__id(const struct job *job)
{
	return job->id;
}

const char *job__label(const struct job *job)
{
	return job->label;
}

const struct order *job__order(const struct job *job)
{
	return job->order;
}

struct job *job__get(struct job *job)
{
	job->refs++;
	return job;
}

void job__put(struct job *job)
{
	if (!job || --job->refs)
		return;
	sentry__close(job->sentry);
	profile__free(job->profile);
	source__close(job->source);
	order__free(job->order);
	free(job);
}

static int attach(struct job *job, struct rtit_error *error)
{
	const struct order *order = job->order;
	struct capture_options options = order->options;
	const struct capture *capture;
	int err = 0;

	options.freezable = order->triggers;
	quotas__apply(&options);
	if (order->totals)
		err = source__open_live(&job->source, &options, NULL, error);
	if (!err && order->triggers)
		err = sentry__open(&job->sentry, order, job->source, job->label, &job->counts,
				   error);
	if (!err && order->totals)
		err = profile__new(&job->profile, job->source, &job->gathers, error);
	if (err)
		return err;
	capture = job->source ? source__capture(job->source) : sentry__capture(job->sentry);
	job->left_out = capture__count_left_out(capture);
	job->skipped = capture->meta.omissions;
	log_omissions(job, &job->skipped);
	return target__confirm(order, error);
}

int job__start(struct job **started, u64 id, struct order *order, struct rtit_error *error)
{
	struct job *job = malloc(sizeof(*job));
	int err;

	if (!job)
		return error__no_memory(error);
	*job = (struct job){
		.id = id,
		.order = order,
		.gathers = { .threads = 1,
			     .functions = true,
			     .stacks = order->stacks,
			     .durations = order->durations,
			     .steady = true },
		.refs = 1,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.served = PTHREAD_COND_INITIALIZER,
	};
	if (order->name[0])
		memcpy(job->label, order->name, sizeof(job->label));
	else
		snprintf(job->label, sizeof(job->label), "%" PRIu64, id);
	err = attach(job, error);
	if (!err && pthread_create(&job->thread, NULL, run, job))
		err = error__set(error, EAGAIN, "cannot start a thread; stop another capture");
	if (err) {
		job->order = NULL;
		job__put(job);
		/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): that was the only reference */
		return err;
	}
	log__line(LOG_INFO, "capture %s is tracing %s", job->label, order->target);
	*started = job;
	return 0;
}

void job__stop(struct job *job)
{
	job->stopping = true;
	if (job->source)
		source__abandon(job->source);
	pthread_join(job->thread, NULL);
}

// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include "capture/capture.h"
#include "util/escape.h"
#include "rtitd/job.h"
#include "rtitd/log.h"
#include "rtitd/quotas.h"
#include "rtitd/trigger_monitor.h"
#include "rtitd/target.h"
#include "session/session.h"
#include "source/live.h"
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
struct job_request {
	struct job_request *next;
	struct profile *profile; /* NULL for a snapshot */
	char *name;
	struct rtit_error *error;
	int result;
	bool done;
};

struct job {
	u64 id;
	char label[MAX_NAME_LENGTH + 1];
	struct capture_config *config;
	unsigned int flags; /* of its profiles */
	atomic_uint refs;
	atomic_bool stopping;
	pthread_t thread;
	size_t left_out; /* descendants that were not asked for */
	struct omissions skipped; /* and those that could not be traced */

	/* The thread's own while it runs; after that, under @lock. */
	struct session session;
	struct live_source *live; /* the session's source; NULL if it keeps no totals */
	struct trigger_monitor *monitor; /* NULL if it has no triggers, or none is left to fire */
	struct trigger_counts counts;
	u64 logged_loss;
	s64 next_loss_ms;
	s64 next_flush_ms;
	u64 next_count_ns;
	struct totals totals;
	u64 logged_omissions;
	bool behind; /* the last catching up ran out of time */

	pthread_mutex_t lock;
	pthread_cond_t served;
	struct job_request *requests;
	struct job_status status;
	struct rtit_error failure;
};

/* The functions that return whether there is "more" give 1, 0 at the end, or a negative errno. */

static int catch_up(struct job *job, struct rtit_error *error)
{
	bool caught_up;
	int more = session__drain(&job->session, CATCH_UP_MS, &caught_up, error);

	job->behind = !caught_up;
	return more;
}

static int work(struct job *job, bool asked, struct rtit_error *error)
{
	int more = !job->stopping, watching;

	job->behind = false;
	if (job->live)
		more = asked ? catch_up(job, error) : session__step(&job->session, POLL_MS, error);
	if (more < 0 || !job->monitor)
		return job->live ? more : 0;
	watching = trigger_monitor__watch(job->monitor, job->live || asked || !more ? 0 : POLL_MS,
					  error);
	if (!watching && job->live) {
		trigger_monitor__close(job->monitor);
		job->monitor = NULL;
		return more;
	}
	return MIN(more, watching);
}

static void run_request(struct job *job, struct job_request *request, bool failed)
{
	if (request->profile) {
		request->result = session__profile(&job->session, request->profile, request->error);
		request->profile->totals.partial |= failed || job->behind;
	} else if (job->monitor) {
		request->result = trigger_monitor__fire(job->monitor, request->name,
							request->error);
	} else {
		request->result = error__set(
			request->error, EBUSY,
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
		  source__status(job->session.source)->remedy);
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

	if (!last && !job->config->options.cpu_budget && monotonic_ms() >= job->next_flush_ms) {
		source__flush(job->session.source);
		job->next_flush_ms = monotonic_ms() + FLUSH_MS;
	}
	if (last || (decoded != job->totals.trace_bytes && now >= job->next_count_ns)) {
		struct totals totals;

		if (!session__totals(&job->session, &totals, NULL)) {
			totals__free(&totals);
			job->totals = totals;
		}
		job->next_count_ns = now + (monotonic_ns() - now) * COUNT_TIME_SHARE;
	}
}

static struct job_status measure(struct job *job, int more)
{
	struct job_status status = { .snapshots = job->counts.snapshots };

	status.state = more > 0 ? JOB_TRACING : more ? JOB_FAILED : JOB_FINISHED;
	status.missed_triggers = job->counts.missed + job->counts.failed;
	if (job->live) {
		const struct source_status *source = source__status(job->session.source);

		status.held_time = source->held_time;
		status.paused_time = source->duty.elapsed - source->duty.covered;
		status.decoded_bytes = session__progress(&job->session).decoded;
		status.lost_time = live_source__lost_time(job->live);
		log_loss(job, status.lost_time, more <= 0);
		log_omissions(job, &source->omissions);
		if (job->config->exported)
			count(job, status.decoded_bytes, more <= 0);
		status.totals = job->totals;
	}
	return status;
}

/* The processor is free for others before anyone hears that the capture has ended. */
static void detach(struct job *job)
{
	trigger_monitor__close(job->monitor);
	job->monitor = NULL;
	if (job->live)
		live_source__detach(job->live);
}

static void *run(void *context)
{
	struct job *job = context;
	struct job_request *requests = NULL;
	struct job_status status;
	struct rtit_error error;
	int more;

	do {
		more = work(job, requests, &error);
		for (struct job_request *request = requests; request; request = request->next)
			run_request(job, request, more < 0);
		status = measure(job, more);
		if (more <= 0)
			detach(job);

		pthread_mutex_lock(&job->lock);
		for (; requests; requests = requests->next)
			requests->done = true;
		requests = job->requests;
		job->requests = NULL;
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

/* Once the thread has ended, the caller runs the request itself. */
static int send_request(struct job *job, struct job_request *request)
{
	pthread_mutex_lock(&job->lock);
	if (job->status.state == JOB_TRACING) {
		request->next = job->requests;
		job->requests = request;
	}
	while (!request->done && job->status.state == JOB_TRACING)
		pthread_cond_wait(&job->served, &job->lock);
	if (!request->done)
		run_request(job, request, job->status.state == JOB_FAILED);
	pthread_mutex_unlock(&job->lock);
	return request->result;
}

int job__profile(struct job *job, unsigned int flags, struct profile *profile,
		 struct rtit_error *error)
{
	unsigned int lacking;
	int err;

	/* Reading DWARF could stop the decoding for seconds. */
	flags &= ~PROFILE_LOCATIONS;
	lacking = flags & ~job->flags & ~(PROFILE_TREE | PROFILE_BY_TIME);
	if (!job->config->totals)
		return error__set(
			error, EINVAL,
			"capture %s only waits for triggers; start it with totals, or read a snapshot",
			job->label);
	if (lacking & ~(PROFILE_STACKS | PROFILE_DURATIONS))
		return error__set(
			error, EINVAL,
			"this format is made only from a snapshot; start the capture with on_demand");
	if (lacking & PROFILE_DURATIONS)
		return error__set(error, EINVAL,
				  "capture %s does not time each call; start it with durations",
				  job->label);
	if (lacking)
		return error__set(error, EINVAL,
				  "capture %s keeps no call stacks or times; start it with stacks",
				  job->label);
	err = send_request(job, &(struct job_request){ .profile = profile, .error = error });
	profile->flags = (profile->flags & ~PROFILE_DURATIONS) | flags;
	return err;
}

int job__snapshot(struct job *job, char name[NAME_MAX], struct rtit_error *error)
{
	if (!job->config->keeps_history)
		return error__set(
			error, EINVAL,
			"capture %s keeps no history; start it with a trigger, or on_demand",
			job->label);
	return send_request(job, &(struct job_request){ .name = name, .error = error });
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
	const struct capture_config *config = job->config;

	return json_pack("{sI ss* ss so sI sf sI sI so*}", "id", (json_int_t)job->id, "name",
			 config->name[0] ? config->name : NULL, "state", states[status.state],
			 "target", escape__json(config->target), "decoded_bytes",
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

const struct capture_config *job__config(const struct job *job)
{
	return job->config;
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
	trigger_monitor__close(job->monitor);
	session__close(&job->session);
	capture_config__free(job->config);
	free(job);
}

static int attach(struct job *job, struct rtit_error *error)
{
	const struct capture_config *config = job->config;
	struct capture_options options = config->options;
	const struct profiler_options counting = { .flags = job->flags, .monotonic = true };
	const struct capture *capture;
	int err = 0;

	options.freezable = config->keeps_history;
	quotas__apply(&options);
	if (config->totals)
		err = source__open_live(&job->session.source, &job->live, &options, NULL, error);
	if (!err && config->keeps_history)
		err = trigger_monitor__open(&job->monitor, config, job->live, job->label,
					    &job->counts, error);
	if (!err && config->totals)
		err = session__start_profile(&job->session, &counting, error);
	if (err)
		return err;
	capture = job->live ? live_source__capture(job->live) :
			      trigger_monitor__capture(job->monitor);
	job->left_out = capture__count_left_out(capture);
	job->skipped = capture->meta.omissions;
	log_omissions(job, &job->skipped);
	return target__confirm(config, error);
}

int job__start(struct job **started, u64 id, struct capture_config *config,
	       struct rtit_error *error)
{
	struct job *job = malloc(sizeof(*job));
	int err;

	if (!job)
		return error__no_memory(error);
	*job = (struct job){
		.id = id,
		.config = config,
		.flags = PROFILE_FUNCTIONS | (config->stacks ? PROFILE_STACKS : 0) |
			 (config->durations ? PROFILE_DURATIONS : 0),
		.session.threads = 1,
		.refs = 1,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.served = PTHREAD_COND_INITIALIZER,
	};
	if (config->name[0])
		memcpy(job->label, config->name, sizeof(job->label));
	else
		snprintf(job->label, sizeof(job->label), "%" PRIu64, id);
	err = attach(job, error);
	if (!err && pthread_create(&job->thread, NULL, run, job))
		err = error__set(error, EAGAIN, "cannot start a thread; stop another capture");
	if (err) {
		job->config = NULL;
		job__put(job);
		/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): that was the only reference */
		return err;
	}
	log__line(LOG_INFO, "capture %s is tracing %s", job->label, config->target);
	*started = job;
	return 0;
}

void job__stop(struct job *job)
{
	job->stopping = true;
	if (job->session.source)
		source__abandon(job->session.source);
	pthread_join(job->thread, NULL);
}

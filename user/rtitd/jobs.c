// SPDX-License-Identifier: GPL-2.0
#include <pthread.h>
#include <string.h>
#include "rtitd/jobs.h"
#include "rtitd/target.h"
#include "util/parse.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct job_list all;

void jobs__list(struct job_list *list)
{
	pthread_mutex_lock(&lock);
	*list = all;
	for (size_t i = 0; i < list->count; i++)
		job__get(list->jobs[i]);
	pthread_mutex_unlock(&lock);
}

void job_list__put(struct job_list *list)
{
	while (list->count)
		job__put(list->jobs[--list->count]);
}

/* The kernel says only that Intel PT is busy. If one of ours is why, say which. */
static void name_holder(const struct capture_config *config, struct rtit_error *error)
{
	struct job_list list;

	jobs__list(&list);
	for (size_t i = 0; i < list.count; i++) {
		struct job *holder = list.jobs[i];

		if (!job__is_tracing(holder) || !target__excludes(job__config(holder), config))
			continue;
		error__format(error,
			      "Intel PT is held by capture %s (%s)%s; 'rtit stop %s' frees it",
			      job__label(holder), job__config(holder)->target,
			      !config->options.pid == !job__config(holder)->options.pid ?
				      "" :
				      ", and cannot trace processes and CPUs at once",
			      job__label(holder));
		break;
	}
	job_list__put(&list);
}

int jobs__start(struct job **job, struct capture_config *config, struct rtit_error *error)
{
	/* Starting is slow, so it has a lock of its own, and those who only look do not wait. */
	static pthread_mutex_t starting = PTHREAD_MUTEX_INITIALIZER;
	static u64 last_id;
	bool full;
	int err;

	pthread_mutex_lock(&starting);
	pthread_mutex_lock(&lock);
	full = all.count == MAX_JOBS;
	pthread_mutex_unlock(&lock);
	if (full)
		err = error__set(error, EBUSY, "rtitd holds %d captures, its limit; stop one first",
				 MAX_JOBS);
	else
		err = job__start(job, last_id + 1, config, error);
	if (!err) {
		last_id++;
		pthread_mutex_lock(&lock);
		all.jobs[all.count++] = job__get(*job);
		pthread_mutex_unlock(&lock);
	}
	pthread_mutex_unlock(&starting);

	if (err == -EBUSY && !full)
		name_holder(config, error);
	if (err == -EPERM && strstr(error->message, "ulimit -l"))
		err = error__set(
			error, EBUSY,
			"its buffers would take rtitd past its locked-memory setting; ask for smaller ones, or stop another capture");
	if (err)
		capture_config__free(config);
	return err;
}

static struct job *find(u64 id, const char *name, bool unlist)
{
	struct job *job = NULL;

	pthread_mutex_lock(&lock);
	for (size_t i = 0; !job && i < all.count; i++) {
		if (name ? strcmp(job__label(all.jobs[i]), name) != 0 : job__id(all.jobs[i]) != id)
			continue;
		job = all.jobs[i];
		if (unlist)
			memmove(&all.jobs[i], &all.jobs[i + 1],
				(--all.count - i) * sizeof(struct job *));
		else
			job__get(job);
	}
	pthread_mutex_unlock(&lock);
	return job;
}

struct job *jobs__find(u64 id)
{
	return find(id, NULL, false);
}

struct job *jobs__find_label(const char *label)
{
	u64 id;

	return parse__number(label, &id) ? jobs__find(id) : find(0, label, false);
}

void jobs__remove(u64 id)
{
	struct job *job = find(id, NULL, true);

	if (job)
		job__stop(job);
	job__put(job);
}

void jobs__remove_all(void)
{
	while (all.count)
		jobs__remove(job__id(all.jobs[0]));
}

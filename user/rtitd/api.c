// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include "options/profile_request.h"
#include "rtitd/jobs.h"
#include "rtitd/services.h"
#include "rtitd/store.h"
#include "rtitd/target.h"

static int list_captures(struct exchange *exchange)
{
	json_t *array = json_array();
	struct job_list list;
	int err = 0;

	jobs__list(&list);
	for (size_t i = 0; i < list.count; i++)
		err |= json_array_append_new(array, job__describe(list.jobs[i]));
	job_list__put(&list);
	if (exchange__reply(exchange, json_pack("{so}", "captures", array)) || err)
		return error__no_memory(&exchange->error);
	return 0;
}

static int read_config(struct exchange *exchange, struct capture_config **config)
{
	struct rtit_error *error = &exchange->error;
	json_error_t why;
	json_t *json = json_loadb(exchange->body, exchange->size, JSON_REJECT_DUPLICATES, &why);
	int err;

	if (!json)
		return error__set(error, EINVAL, "the body must be JSON, as {\"pid\": 1234}: %s",
				  why.text);
	err = capture_config__new(config, json, IN_API, NULL, error);
	json_decref(json);
	if (err)
		return err;
	if (json_object_get((*config)->json, "pid") && !target__shares_pids(exchange->client))
		err = error__set(
			error, EINVAL,
			"the client is in another PID namespace, where IDs mean other processes; ask from rtitd's own");
	else
		err = target__find(*config, error);
	if (err)
		capture_config__free(*config);
	return err;
}

static int start_capture(struct exchange *exchange)
{
	struct capture_config *config;
	struct job *job;
	int err = read_config(exchange, &config);

	if (!err)
		err = jobs__start(&job, config, &exchange->error);
	/* What is not found is a function or a PMU, not this path. */
	if (err)
		return err == -ENOENT ? -EINVAL : err;
	exchange->status = MHD_HTTP_CREATED;
	exchange->warnings = job__start_warnings(job);
	err = exchange__reply(exchange, job__describe(job));
	job__put(job);
	return err;
}

static int with_job(struct exchange *exchange,
		    int (*handle)(struct exchange *exchange, struct job *job))
{
	struct job *job = jobs__find_label(exchange->subject);
	int err;

	if (!job)
		return error__set(&exchange->error, ENOENT,
				  "there is no capture %s; 'rtit list' shows them",
				  exchange->subject);
	err = handle(exchange, job);
	job__put(job);
	return err;
}

static int describe(struct exchange *exchange, struct job *job)
{
	return exchange__reply(exchange, job__describe(job));
}

static int stop(struct exchange *exchange, struct job *job)
{
	jobs__remove(job__id(job));
	exchange->status = MHD_HTTP_NO_CONTENT;
	return 0;
}

static bool is_set(void *exchange, const char *name)
{
	return !strcmp(exchange__parameter(exchange, name, "0"), "1");
}

/* The warnings of @profile, and a line for a parameter that has no effect. NULL on ENOMEM. */
static char *list_warnings(const struct profile *profile, const struct profile_request *request,
			   bool lacks_tree)
{
	char *warnings = text__warnings_string(profile), *all;
	struct rtit_error ignored = { "the capture keeps no call stacks, so there is no tree" };

	if (!warnings || (!lacks_tree && !profile_request__check(request, &ignored)))
		return warnings;
	if (asprintf(&all, "%s%s\n", warnings, ignored.message) < 0)
		all = NULL;
	free(warnings);
	return all;
}

static int render(struct exchange *exchange, struct job *job, const struct profile_format *formats)
{
	struct profile_request request = {};
	struct profile profile = {};
	bool lacks_tree;
	int err = profile_format__find(formats, exchange__parameter(exchange, "format", "json"),
				       &request.format, &exchange->error);

	if (err)
		return err;
	profile_request__from_query(&request, is_set, exchange);
	/* rtit top asks for the tree before it knows whether the capture has one. */
	lacks_tree = (request.asked & PROFILE_TREE) && !job__config(job)->stacks;
	if (lacks_tree)
		request.asked &= ~PROFILE_TREE;
	err = job__profile(job, profile_request__flags(&request), &profile, &exchange->error);
	if (!err)
		exchange->warnings = list_warnings(&profile, &request, lacks_tree);
	exchange->exact = profile__is_exact(&profile) ? "true" : "false";
	if (!err && request.format->print(exchange->out, &profile))
		err = error__no_memory(&exchange->error);
	profile__free(&profile);
	exchange->type = request.format->media_type;
	return err;
}

static int render_totals(struct exchange *exchange, struct job *job)
{
	return render(exchange, job, totals_formats);
}

static int render_profile(struct exchange *exchange, struct job *job)
{
	return render(exchange, job, profile_formats);
}

static int fire(struct exchange *exchange, struct job *job)
{
	char name[NAME_MAX];

	exchange->status = MHD_HTTP_CREATED;
	return job__snapshot(job, name, &exchange->error) ?:
		       exchange__reply(exchange, store__describe(name));
}

static int show_capture(struct exchange *exchange)
{
	return with_job(exchange, describe);
}

static int stop_capture(struct exchange *exchange)
{
	return with_job(exchange, stop);
}

static int show_totals(struct exchange *exchange)
{
	return with_job(exchange, render_totals);
}

static int show_profile(struct exchange *exchange)
{
	return with_job(exchange, render_profile);
}

static int take_snapshot(struct exchange *exchange)
{
	return with_job(exchange, fire);
}

static int list_snapshots(struct exchange *exchange)
{
	return exchange__reply(exchange, json_pack("{so}", "snapshots", store__list()));
}

static int send_snapshot(struct exchange *exchange)
{
	int fd = store__open(exchange->subject);

	if (fd == -EISDIR)
		return error__set(
			&exchange->error, EINVAL,
			"this snapshot has kernel code, so it is a directory; read it at the path that /v1/snapshots gives");
	if (fd < 0)
		return error__set(&exchange->error, -fd, "cannot open the snapshot %s: %s",
				  exchange->subject, strerror(-fd));
	exchange->file = fd;
	exchange->type = "application/octet-stream";
	return 0;
}

static const struct route routes[] = {
	{ MHD_HTTP_METHOD_GET, "/v1/captures", list_captures },
	{ MHD_HTTP_METHOD_POST, "/v1/captures", start_capture },
	{ MHD_HTTP_METHOD_GET, "/v1/captures/*", show_capture },
	{ MHD_HTTP_METHOD_DELETE, "/v1/captures/*", stop_capture },
	{ MHD_HTTP_METHOD_GET, "/v1/captures/*/stat", show_totals },
	{ MHD_HTTP_METHOD_GET, "/v1/captures/*/profile", show_profile },
	{ MHD_HTTP_METHOD_POST, "/v1/captures/*/snapshots", take_snapshot },
	{ MHD_HTTP_METHOD_GET, "/v1/snapshots", list_snapshots },
	{ MHD_HTTP_METHOD_GET, "/v1/snapshots/*", send_snapshot },
	{},
};

const struct service api_service = { .routes = routes, .local = true, .max_connections = 256 };

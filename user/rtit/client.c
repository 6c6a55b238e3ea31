// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <curl/curl.h>
#include <dlfcn.h>
#include <string.h>
#include "profile/json.h"
#include "rtit/client.h"
#include "util/monotonic.h"
#include "util/parse.h"

#define PATH_SIZE	192
#define BAD_REQUEST	400
#define CONNECT_SECONDS 10L
/* A report may have to read the symbols of large programs first. */
#define REPLY_SECONDS 300L
/* While it waits for that, the client checks this often that the daemon answers at all. */
#define PROBE_MS 5000L

struct reply {
	char *bytes;
	size_t size;
};

/* libcurl brings some thirty libraries, which would slow the start of every other subcommand. */
static struct {
	typeof(curl_easy_init) *init;
	typeof(curl_easy_setopt) *setopt;
	typeof(curl_easy_perform) *perform;
	typeof(curl_easy_getinfo) *getinfo;
	typeof(curl_easy_strerror) *strerror;
	typeof(curl_easy_cleanup) *cleanup;
} curl;

static int load_curl(struct rtit_error *error)
{
	void *library = dlopen("libcurl.so.4", RTLD_LAZY);

	if (!library)
		return error__set(error, ENOENT, "%s; install libcurl to use rtitd", dlerror());
	curl.init = dlsym(library, "curl_easy_init");
	curl.setopt = dlsym(library, "curl_easy_setopt");
	curl.perform = dlsym(library, "curl_easy_perform");
	curl.getinfo = dlsym(library, "curl_easy_getinfo");
	curl.strerror = dlsym(library, "curl_easy_strerror");
	curl.cleanup = dlsym(library, "curl_easy_cleanup");
	return 0;
}

static int explain_transport(struct cli *cli, CURL *handle, CURLcode result)
{
	long cause = 0;

	curl.getinfo(handle, CURLINFO_OS_ERRNO, &cause);
	if (result == CURLE_ABORTED_BY_CALLBACK)
		return error__set(&cli->error, ETIMEDOUT,
				  "rtitd at %s does not answer; is it stopped or frozen?",
				  cli->socket);
	if (result != CURLE_COULDNT_CONNECT)
		return error__set(&cli->error, EIO, "no answer from rtitd at %s: %s; see its log",
				  cli->socket, curl.strerror(result));
	if (cause == EACCES)
		return error__set(&cli->error, EACCES,
				  "no permission to use %s; run as root, or join the group rtit",
				  cli->socket);
	return error__set(
		&cli->error, ECONNREFUSED,
		"rtitd is not listening on %s; start it, or name its socket with --socket",
		cli->socket);
}

static int explain_refusal(struct cli *cli, long status, const struct reply *reply)
{
	json_t *object = json_loadb(reply->bytes, reply->size, 0, NULL);
	const char *message = json_string_value(json_object_get(object, "error"));

	if (message)
		error__format(&cli->error, "%s", message);
	else
		error__format(&cli->error,
			      "%s answered with HTTP status %ld; is it rtitd's socket?",
			      cli->socket, status);
	json_decref(object);
	return status == BAD_REQUEST ? -ENODATA : -EIO;
}

struct headers {
	struct cli *cli;
	bool warns; /* formats such as folded stacks have no room to say that trace was lost */
};

static size_t on_header(char *line, size_t one __maybe_unused, size_t size, void *context)
{
	static const char warning[] = "Rtit-Warning: ", exact[] = "Rtit-Exact: true";
	const struct headers *headers = context;
	size_t start = strlen(warning), end = size;

	while (end && (line[end - 1] == '\r' || line[end - 1] == '\n'))
		end--;
	if (headers->warns && end > start && !strncasecmp(line, warning, start))
		cli__warn("warning: %.*s", (int)(end - start), line + start);
	if (end == strlen(exact) && !strncasecmp(line, exact, end))
		headers->cli->exact = true;
	return size;
}

struct liveness {
	const char *socket;
	s64 checked_ms;
};

/* Any answer will do, and the daemon needs no lock for that to an unknown path. */
static bool answers(const char *socket)
{
	CURL *handle = curl.init();
	CURLcode result;

	if (!handle)
		return true;
	curl.setopt(handle, CURLOPT_URL, "http://localhost/");
	curl.setopt(handle, CURLOPT_PROXY, "");
	curl.setopt(handle, CURLOPT_NOBODY, 1L);
	curl.setopt(handle, CURLOPT_TIMEOUT_MS, PROBE_MS);
	result = curl.setopt(handle, CURLOPT_UNIX_SOCKET_PATH, socket) ?: curl.perform(handle);
	curl.cleanup(handle);
	return result != CURLE_OPERATION_TIMEDOUT;
}

/* libcurl calls this about once a second, and gives up unless it returns 0. */
static int on_progress(void *context, curl_off_t expected __maybe_unused,
		       curl_off_t received __maybe_unused, curl_off_t to_send __maybe_unused,
		       curl_off_t sent __maybe_unused)
{
	struct liveness *liveness = context;

	if (monotonic_ms() - liveness->checked_ms < PROBE_MS)
		return 0;
	if (!answers(liveness->socket))
		return 1;
	liveness->checked_ms = monotonic_ms();
	return 0;
}

static int transfer(struct cli *cli, const char *method, const char *path, const char *body,
		    FILE *out, long *status)
{
	struct curl_slist type = { .data = "Content-Type: application/json" };
	CURL *handle = curl.init();
	CURLcode result;
	struct headers headers = { cli, !strstr(path, "=text") && !strstr(path, "=json") };
	struct liveness liveness = { cli->socket, monotonic_ms() };
	char url[256];
	int err;

	if (!handle)
		return error__no_memory(&cli->error);
	snprintf(url, sizeof(url), "http://localhost/v1%s", path);
	curl.setopt(handle, CURLOPT_URL, url);
	curl.setopt(handle, CURLOPT_PROXY, "");
	curl.setopt(handle, CURLOPT_CUSTOMREQUEST, method);
	curl.setopt(handle, CURLOPT_CONNECTTIMEOUT, CONNECT_SECONDS);
	curl.setopt(handle, CURLOPT_TIMEOUT, REPLY_SECONDS);
	curl.setopt(handle, CURLOPT_WRITEDATA, out);
	curl.setopt(handle, CURLOPT_HEADERFUNCTION, on_header);
	curl.setopt(handle, CURLOPT_HEADERDATA, &headers);
	curl.setopt(handle, CURLOPT_XFERINFOFUNCTION, on_progress);
	curl.setopt(handle, CURLOPT_XFERINFODATA, &liveness);
	curl.setopt(handle, CURLOPT_NOPROGRESS, 0L);
	if (body) {
		curl.setopt(handle, CURLOPT_POSTFIELDS, body);
		curl.setopt(handle, CURLOPT_HTTPHEADER, &type);
	}
	/* Without the socket, the request would go to whatever listens on TCP. */
	result = curl.setopt(handle, CURLOPT_UNIX_SOCKET_PATH, cli->socket) ?: curl.perform(handle);
	err = result ? explain_transport(cli, handle, result) : 0;
	curl.getinfo(handle, CURLINFO_RESPONSE_CODE, status);
	curl.cleanup(handle);
	return err;
}

/* @path is what follows /v1. The caller frees the reply, even after a failure. */
static int request(struct cli *cli, const char *method, const char *path, const char *body,
		   struct reply *reply)
{
	long status = 0;
	FILE *out;
	int err;

	*reply = (struct reply){};
	out = open_memstream(&reply->bytes, &reply->size);
	if (!out)
		return error__no_memory(&cli->error);
	err = load_curl(&cli->error) ?: transfer(cli, method, path, body, out, &status);
	if (fclose(out) && !err)
		err = error__no_memory(&cli->error);
	return err ?: status / 100 == 2 ? 0 : explain_refusal(cli, status, reply);
}

static int request_json(struct cli *cli, const char *method, const char *path, const char *body,
			json_t **json)
{
	struct reply reply;
	int err = request(cli, method, path, body, &reply);

	*json = err ? NULL : json_loadb(reply.bytes, reply.size, 0, NULL);
	free(reply.bytes);
	if (!err && !*json)
		err = error__set(&cli->error, EPROTO,
				 "%s did not answer in JSON; is it rtitd's socket?", cli->socket);
	return err;
}

int client__start(struct cli *cli, const json_t *settings, json_t **capture)
{
	char *body = json_dumps(settings, 0);
	int err = body ? request_json(cli, "POST", "/captures", body, capture) :
			 error__set(&cli->error, EINVAL, "rtitd takes only UTF-8 text");

	free(body);
	return err;
}

int client__list(struct cli *cli, json_t **list)
{
	return request_json(cli, "GET", "/captures", NULL, list);
}

int client__list_snapshots(struct cli *cli, json_t **list)
{
	return request_json(cli, "GET", "/snapshots", NULL, list);
}

/* The path of the capture that a user calls @id, and then @tail. */
static int capture_path(struct cli *cli, char path[PATH_SIZE], const char *id, const char *tail)
{
	const char *start = id + strspn(id, WHITE_SPACE);
	int length = 0;

	while (isalnum((u8)start[length]) ||
	       (length && start[length] && strchr("_-.", start[length])))
		length++;
	if (!length || start[length + strspn(start + length, WHITE_SPACE)] ||
	    snprintf(path, PATH_SIZE, "/captures/%.*s%s", length, start, tail) >= PATH_SIZE)
		return error__set(&cli->error, EINVAL,
				  "'%s' is not the ID or name of a capture; 'rtit list' shows them",
				  id);
	return 0;
}

int client__stop(struct cli *cli, const char *id)
{
	struct reply reply = {};
	char path[PATH_SIZE];
	int err = capture_path(cli, path, id, "") ?: request(cli, "DELETE", path, NULL, &reply);

	free(reply.bytes);
	return err;
}

static void read_snapshot(struct cli *cli, const json_t *snapshot)
{
	static char file[PATH_MAX];

	snprintf(file, sizeof(file), "%s",
		 json_string_value(json_object_get(snapshot, "path")) ?: "");
	cli->input = file;
}

/* Snapshots go by their capture's name, if it has one. They outlast the capture. */
static int find_triggered(struct cli *cli)
{
	json_t *capture = NULL, *list = NULL, *snapshots;
	char path[PATH_SIZE];
	json_int_t left = INT_MAX;
	const char *label;
	int err = capture_path(cli, path, cli->capture_id, "");

	if (err)
		return err;
	request_json(cli, "GET", path, NULL, &capture);
	label = json_string_value(json_object_get(capture, "name")) ?: basename(path);
	/* An earlier rtitd gave the same IDs to other captures. */
	if (capture && !json_object_get(capture, "name"))
		left = json_integer_value(json_object_get(capture, "snapshots"));
	err = client__list_snapshots(cli, &list);
	snapshots = json_object_get(list, "snapshots");
	for (size_t i = json_array_size(snapshots); i-- && left && !cli->input;) {
		const json_t *snapshot = json_array_get(snapshots, i);

		if (strcmp(json_string_value(json_object_get(snapshot, "capture")) ?: "", label) !=
		    0)
			continue;
		left--;
		if (json_is_true(json_object_get(snapshot, "triggered")))
			read_snapshot(cli, snapshot);
	}
	if (!err && !cli->input)
		err = error__set(
			&cli->error, ENOENT,
			"there is no snapshot from a trigger of a capture %s; 'rtit list --snapshots' shows all",
			label);
	else if (!err)
		cli__warn("reading %s", cli->input);
	json_decref(list);
	json_decref(capture);
	return err;
}

static int take_snapshot(struct cli *cli)
{
	json_t *snapshot = NULL;
	char path[PATH_SIZE];
	struct rtit_error why;
	int err = capture_path(cli, path, cli->capture_id, "/snapshots") ?:
			  request_json(cli, "POST", path, "", &snapshot);

	why = cli->error;
	if (err == -ENODATA)
		return error__set(&cli->error, ENODATA, "this needs a snapshot, but %s",
				  why.message);
	if (err)
		return err;
	read_snapshot(cli, snapshot);
	json_decref(snapshot);
	cli__warn("this is only the capture's latest trace, now in the snapshot %s", cli->input);
	return 0;
}

int client__profile(struct cli *cli, const char *query, struct profile *profile)
{
	json_t *json = NULL;
	char *text = NULL;
	size_t size = 0;
	int err;

	cli->out = open_memstream(&text, &size);
	if (!cli->out)
		return error__no_memory(&cli->error);
	err = client__show(cli, "profile", query);
	if (!fclose(cli->out))
		json = json_loadb(text, size, 0, NULL);
	cli->out = NULL;
	if (!err && profile__read_json(profile, json, NULL))
		err = error__set(&cli->error, EPROTO,
				 "cannot read the profile from %s; is it rtitd's socket?",
				 cli->socket);
	json_decref(json);
	free(text);
	return err;
}

int client__snapshot(struct cli *cli)
{
	return cli->triggered ? find_triggered(cli) : take_snapshot(cli);
}

int client__show(struct cli *cli, const char *what, const char *format)
{
	char path[PATH_SIZE], tail[PATH_SIZE];
	struct reply reply = {};
	int err;

	if (cli->symfs || cli->jobs)
		return error__set(&cli->error, EINVAL,
				  "rtitd does the decoding of a capture; leave out --symfs and -j");
	snprintf(tail, sizeof(tail), "/%s?format=%s", what, format);
	cli->exact = false;
	err = capture_path(cli, path, cli->capture_id, tail);
	if (!err)
		err = request(cli, "GET", path, NULL, &reply) ?: cli__open_output(cli);
	if (!err)
		fwrite(reply.bytes, 1, reply.size, cli->out);
	free(reply.bytes);
	return err;
}

// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include "util/escape.h"
#include "rtitd/http.h"
#include "rtitd/privileges.h"

#define MAX_BODY     16384
#define IDLE_SECONDS 30
/* The headers of a reply must fit in the memory of its connection. */
#define MAX_WARNINGS	 16
#define MAX_WARNING_SIZE 768
#define JSON_TYPE	 "application/json"

struct upload {
	size_t size;
	pid_t client;
	char bytes[MAX_BODY];
};

const char *exchange__parameter(const struct exchange *exchange, const char *name,
				const char *otherwise)
{
	return MHD_lookup_connection_value(exchange->connection, MHD_GET_ARGUMENT_KIND, name) ?:
		       otherwise;
}

int exchange__reply(struct exchange *exchange, json_t *json)
{
	int err = json_dumpf(json, exchange->out,
			     JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(9));

	fputc('\n', exchange->out);
	json_decref(json);
	return err ? error__no_memory(&exchange->error) : 0;
}

static enum MHD_Result send_response(struct MHD_Connection *connection, unsigned int status,
				     const char *type, struct MHD_Response *response)
{
	enum MHD_Result result;

	if (!response)
		return MHD_NO;
	if (status != MHD_HTTP_NO_CONTENT)
		MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
	MHD_add_response_header(response, MHD_HTTP_HEADER_X_CONTENT_TYPE_OPTIONS, "nosniff");
	result = MHD_queue_response(connection, status, response);
	MHD_destroy_response(response);
	return result;
}

/* @allow lists the methods that the path has, for a request with another. */
static enum MHD_Result send_error(struct MHD_Connection *connection, unsigned int status,
				  const char *message, const char *allow)
{
	json_t *object = json_pack("{so}", "error", escape__json(message));
	char *json = json_dumps(object, JSON_ENSURE_ASCII), *body;
	int size = json ? asprintf(&body, "%s\n", json) : -1;
	struct MHD_Response *response = NULL;

	if (size >= 0) {
		response = MHD_create_response_from_buffer(size, body, MHD_RESPMEM_MUST_COPY);
		free(body);
	}
	if (response && allow)
		MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, allow);
	json_decref(object);
	free(json);
	return send_response(connection, status, JSON_TYPE, response);
}

static unsigned int status_of(int err)
{
	switch (-err) {
	case EINVAL:
	case ERANGE:
	case ESRCH:
	case EOPNOTSUPP:
		return MHD_HTTP_BAD_REQUEST;
	case ENOENT:
		return MHD_HTTP_NOT_FOUND;
	case EBUSY:
		return MHD_HTTP_CONFLICT;
	default:
		return MHD_HTTP_INTERNAL_SERVER_ERROR;
	}
}

/* Takes over the file, or else @body. */
static struct MHD_Response *make_response(int file, char *body, size_t size)
{
	struct MHD_Response *response = NULL;
	struct stat status;

	if (file < 0)
		response = MHD_create_response_from_buffer(size, body, MHD_RESPMEM_MUST_FREE);
	else if (!fstat(file, &status))
		response = MHD_create_response_from_fd64(status.st_size, file);
	if (!response || file >= 0)
		free(body);
	if (!response && file >= 0)
		close(file);
	return response;
}

static void add_warnings(struct MHD_Response *response, char *lines)
{
	char *line;

	for (int i = 0; response && i < MAX_WARNINGS && (line = strsep(&lines, "\n")); i++) {
		line[strnlen(line, MAX_WARNING_SIZE)] = '\0';
		if (*line)
			MHD_add_response_header(response, "Rtit-Warning", line);
	}
}

static enum MHD_Result answer(struct exchange *exchange, const struct route *route)
{
	struct MHD_Response *response;
	char *body = NULL;
	size_t size = 0;
	bool failed;
	int err;

	exchange->out = open_memstream(&body, &size);
	if (!exchange->out)
		return MHD_NO;
	err = route->handle(exchange);
	failed = ferror(exchange->out);
	if ((fclose(exchange->out) || failed) && !err && exchange->file < 0)
		err = error__no_memory(&exchange->error);
	if (err) {
		free(body);
		free(exchange->warnings);
		return send_error(exchange->connection, status_of(err), exchange->error.message,
				  NULL);
	}
	response = make_response(exchange->file, body, size);
	add_warnings(response, exchange->warnings);
	free(exchange->warnings);
	if (response && exchange->exact)
		MHD_add_response_header(response, "Rtit-Exact", exchange->exact);
	return send_response(exchange->connection, exchange->status, exchange->type, response);
}

static bool matches(const char *pattern, const char *path, char subject[NAME_MAX + 1])
{
	size_t before = strcspn(pattern, "*"), length;

	if (!pattern[before])
		return !strcmp(pattern, path);
	if (strncmp(pattern, path, before) != 0)
		return false;
	length = strcspn(path + before, "/");
	snprintf(subject, NAME_MAX + 1, "%.*s", (int)length, path + before);
	return length && length <= NAME_MAX &&
	       !strcmp(pattern + before + 1, path + before + length);
}

static enum MHD_Result dispatch(struct exchange *exchange, const struct route *route,
				const char *method, const char *path)
{
	char allow[64] = "", message[128];
	size_t length = 0;

	snprintf(message, sizeof(message), "there is no such path; try %s", route->path);
	for (; route->method; route++) {
		if (!matches(route->path, path, exchange->subject))
			continue;
		if (!strcmp(route->method, method))
			return answer(exchange, route);
		length += snprintf(allow + length, sizeof(allow) - length, "%s%s",
				   length ? ", " : "", route->method);
	}
	if (!length)
		return send_error(exchange->connection, MHD_HTTP_NOT_FOUND, message, NULL);
	snprintf(message, sizeof(message), "this path takes only %s", allow);
	return send_error(exchange->connection, MHD_HTTP_METHOD_NOT_ALLOWED, message, allow);
}

static enum MHD_Result begin(const struct service *service, struct MHD_Connection *connection,
			     void **state)
{
	const union MHD_ConnectionInfo *info =
		MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD);
	const char *length = MHD_lookup_connection_value(connection, MHD_HEADER_KIND,
							 MHD_HTTP_HEADER_CONTENT_LENGTH);
	struct upload *upload;
	pid_t client = 0;

	if (service->local && !(info && privileges__admit(info->connect_fd, &client)))
		return send_error(connection, MHD_HTTP_FORBIDDEN,
				  "only root and the group " ACCESS_GROUP " may use rtitd", NULL);
	if (length && strtoull(length, NULL, 10) > MAX_BODY)
		return send_error(connection, MHD_HTTP_CONTENT_TOO_LARGE,
				  "a request's body may have at most 16 KiB", NULL);
	upload = calloc(1, sizeof(*upload));
	if (!upload)
		return MHD_NO;
	upload->client = client;
	*state = upload;
	return MHD_YES;
}

/* Called for the headers, for each part of the body, and then once more. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
				  const char *path, const char *method,
				  const char *version __maybe_unused, const char *part,
				  size_t *part_size, void **state)
{
	struct exchange exchange = { .connection = connection, .file = -1 };
	const struct service *service = context;
	struct upload *upload = *state;

	if (!upload)
		return begin(service, connection, state);
	/* No reply can be sent in the middle of a body, so one with no stated length is cut off. */
	if (*part_size > MAX_BODY - upload->size)
		return MHD_NO;
	if (*part_size) {
		memcpy(upload->bytes + upload->size, part, *part_size);
		upload->size += *part_size;
		*part_size = 0;
		return MHD_YES;
	}
	exchange.body = upload->bytes;
	exchange.size = upload->size;
	exchange.client = upload->client;
	exchange.status = MHD_HTTP_OK;
	exchange.type = JSON_TYPE;
	return dispatch(&exchange, service->routes, method, path);
}

static void on_completed(void *context __maybe_unused,
			 struct MHD_Connection *connection __maybe_unused, void **state,
			 enum MHD_RequestTerminationCode why __maybe_unused)
{
	free(*state);
	*state = NULL;
}

struct MHD_Daemon *http__start(int fd, const struct service *service)
{
	/* poll(), because captures hold more descriptors than select() can name. */
	return MHD_start_daemon(MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD |
					MHD_USE_ITC,
				0, NULL, NULL, on_request, (void *)service,
				MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_CONNECTION_LIMIT,
				service->max_connections, MHD_OPTION_CONNECTION_TIMEOUT,
				IDLE_SECONDS, MHD_OPTION_NOTIFY_COMPLETED, on_completed, NULL,
				MHD_OPTION_END);
}

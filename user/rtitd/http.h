/* SPDX-License-Identifier: GPL-2.0 */
/* HTTP: who may ask and how much, and the way from a request to its route and back. */
#ifndef RTITD_HTTP_H
#define RTITD_HTTP_H

#include <jansson.h>
#include <microhttpd.h>
#include "util/error.h"

struct exchange {
	/* The request. */
	struct MHD_Connection *connection;
	char subject[NAME_MAX + 1]; /* the part of its path that the route's '*' stands for */
	const char *body;
	size_t size;
	pid_t client;

	/* The reply: @file if that is not negative, or else what is written to @out. */
	unsigned int status;
	const char *type;
	char *warnings; /* lines for the header Rtit-Warning, freed after the reply; or NULL */
	const char *exact; /* for the header Rtit-Exact, or NULL */
	FILE *out;
	int file;
	struct rtit_error error;
};

struct route {
	const char *method; /* NULL ends a table */
	const char *path; /* may have one '*' for a whole component */
	/* A negative errno, with the exchange's error filled in, chooses the HTTP status. */
	int (*handle)(struct exchange *exchange);
};

struct service {
	const struct route *routes;
	bool local; /* on a Unix socket, whose peers must be admitted */
	unsigned int max_connections;
};

/* Serve the listening socket @fd, with a thread a connection, until MHD_stop_daemon(). */
struct MHD_Daemon *http__start(int fd, const struct service *service);

/* A parameter of the query, or @otherwise. */
const char *exchange__parameter(const struct exchange *exchange, const char *name,
				const char *otherwise);
/* Takes over @json, which is NULL if there was no memory for it. */
int exchange__reply(struct exchange *exchange, json_t *json);

#endif

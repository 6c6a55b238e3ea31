/* SPDX-License-Identifier: GPL-2.0 */
/* Talking to rtitd, at @cli->socket. A failure is explained in @cli->error. */
#ifndef RTIT_CLIENT_H
#define RTIT_CLIENT_H

#include <jansson.h>
#include "rtit/cli.h"

/* Each gives JSON, for the caller to release, as Documentation/daemon.rst describes it. */
int client__start(struct cli *cli, const json_t *settings, json_t **capture);
int client__list(struct cli *cli, json_t **list);
int client__list_snapshots(struct cli *cli, json_t **list);

/* @id is a capture's ID or name. */
int client__stop(struct cli *cli, const char *id);

/*
 * Write the result @what ("stat" or "profile") of @cli->capture_id to the output. More of a query
 * may follow @format. -ENODATA if the capture does not gather that.
 */
int client__show(struct cli *cli, const char *what, const char *format);

/* The same for a profile, which is read into @profile. @query must begin with "json". */
int client__profile(struct cli *cli, const char *query, struct profile *profile);

/* Have rtitd take a snapshot of @cli->capture_id, or find the --triggered one, as @cli->input. */
int client__snapshot(struct cli *cli);

#endif

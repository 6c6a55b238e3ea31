/* SPDX-License-Identifier: GPL-2.0 */
/* The configuration file. */
#ifndef RTITD_CONFIG_H
#define RTITD_CONFIG_H

#include <netinet/in.h>
#include "options/capture_config.h"

#define DEFAULT_CONFIG	      "/etc/rtit/rtitd.conf"
#define DEFAULT_LOCKED_MEMORY (3 * BIT(30))

union tcp_address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

struct config {
	/* {"daemon": SETTINGS, "captures": {NAME: SETTINGS}}; the rest points into it. */
	json_t *json;
	json_t *captures;
	const char *listen; /* NULL for no TCP listener */
	union tcp_address address;
	const char *snapshot_dir;
	u64 snapshot_quota;
	u64 locked_memory;
	u64 backlog;
};

/* If @path is NULL, read DEFAULT_CONFIG, which need not exist. */
int config__load(struct config *config, const char *path, struct rtit_error *error);
/* A bad event stops only its own capture, so config__load() lets it pass. */
int config__check_events(const struct config *config, struct rtit_error *error);
void config__free(struct config *config);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Answers gdb's remote protocol for a target that never runs. gdb replays the trace by itself,
 * which it is given as branch trace in the BTS format.
 */
#ifndef RTIT_GDB_SERVER_H
#define RTIT_GDB_SERVER_H

#include <stdio.h>
#include "gdb/target.h"

#define GDB_PACKET_SIZE 16384

struct gdb_server {
	const struct gdb_target *target;
	const struct gdb_thread *thread; /* the current one */
	const struct gdb_thread *resumed; /* the one that gdb wants to run, or NULL */
	FILE *out;
	bool no_acks;

	/* The packet that is arriving. */
	char request[GDB_PACKET_SIZE + 1];
	size_t length; /* may be more than fits */
	char checksum[3];
	int state;

	/* The object of the last qXfer packet. */
	char *object;
	size_t object_size;
};

void gdb_server__init(struct gdb_server *server, const struct gdb_target *target, FILE *out);
/* Take bytes from gdb, and write the replies. Returns 0 or -ENOMEM. */
int gdb_server__feed(struct gdb_server *server, const void *bytes, size_t size);
void gdb_server__free(struct gdb_server *server);

#endif

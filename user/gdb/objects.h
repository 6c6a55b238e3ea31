/* SPDX-License-Identifier: GPL-2.0 */
/* What gdb reads of a target with qXfer packets, and its registers. */
#ifndef RTIT_GDB_OBJECTS_H
#define RTIT_GDB_OBJECTS_H

#include <stdio.h>
#include "gdb/target.h"

/* False if there is no such object. @thread is the current one. */
bool gdb_object__print(FILE *out, const struct gdb_target *target, const struct gdb_thread *thread,
		       const char *name, const char *annex);

/* The reply to a "g" packet. */
void gdb_registers__print(FILE *out, const struct gdb_target *target,
			  const struct gdb_thread *thread);
void gdb__print_hex(FILE *out, const void *bytes, size_t size);

#endif

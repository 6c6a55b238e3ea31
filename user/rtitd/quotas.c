// SPDX-License-Identifier: GPL-2.0
#include <sys/user.h>
#include <unistd.h>
#include "capture/backlog.h"
#include "rtitd/quotas.h"
#include "util/memory.h"

/* Larger buffers take at most these shares of locked-memory, and of all memory. */
#define LOCKED_DIVISOR 3
#define MEMORY_DIVISOR 8

static struct quota backlog, growth;

/* What a configured capture locks with buffers of the base size; UINT64_MAX if unknown. */
static u64 least_locked(const json_t *capture)
{
	u64 wanted = json_integer_value(json_object_get(capture, "buffer_size"));
	u64 size = wanted ? CAPTURE_MIN_AUX_SIZE : CAPTURE_BASE_AUX_SIZE;

	if (json_is_true(json_object_get(capture, "per_thread")))
		return UINT64_MAX;
	while (size < wanted)
		size *= 2;
	return (size + CAPTURE_DATA_SIZE + PAGE_SIZE) * sysconf(_SC_NPROCESSORS_CONF);
}

/* The first captures must not take the room that later ones need. */
static u64 room_to_grow(const struct config *config, u64 locked_memory)
{
	u64 most = MIN(locked_memory / LOCKED_DIVISOR, memory__total() / MEMORY_DIVISOR);
	u64 spare = locked_memory;
	const char *name;
	json_t *capture;

	json_object_foreach(config->captures, name, capture) {
		u64 needed = least_locked(capture);

		spare -= MIN(spare, needed);
	}
	return MIN(most, spare / 2);
}

void quotas__set(const struct config *config, u64 locked_memory)
{
	backlog.limit = config->backlog ? backlog__limit_for(config->backlog) : 0;
	growth.limit = room_to_grow(config, locked_memory);
}

void quotas__apply(struct capture_options *options)
{
	options->consumer = CONSUMER_SERVICE;
	options->backlog_quota = &backlog;
	options->aux_quota = &growth;
}

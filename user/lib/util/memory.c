// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include "util/file.h"
#include "util/memory.h"
#include "util/parse.h"

#define TEXT_SIZE 8192

/* The memory controller's files in one version of cgroups. */
static const struct controller {
	const char *line; /* in /proc/self/cgroup, before the path */
	const char *root;
	const char *limits[2];
	const char *usage;
	const char *cache[2]; /* in memory.stat */
} controllers[] = {
	{ "0::",
	  "/sys/fs/cgroup",
	  { "memory.max", "memory.high" },
	  "memory.current",
	  { "\nactive_file ", "\ninactive_file " } },
	{ ":memory:",
	  "/sys/fs/cgroup/memory",
	  { "memory.limit_in_bytes" },
	  "memory.usage_in_bytes",
	  { "\ntotal_active_file ", "\ntotal_inactive_file " } },
};

static u64 number_after(const char *text, const char *label)
{
	const char *at = strstr(text, label);

	return at ? strtoull(at + strlen(label), NULL, 10) : 0;
}

u64 memory__total(void)
{
	return (u64)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
}

u64 memory__available(void)
{
	char text[TEXT_SIZE];

	file__read(text, sizeof(text), "/proc/meminfo");
	return number_after(text, "\nMemAvailable:") * 1024;
}

static bool read_number(const struct controller *controller, const char *path, const char *name,
			u64 *value)
{
	char text[32];

	return name &&
	       file__read(text, sizeof(text), "%s%s/%s", controller->root, path, name) > 0 &&
	       parse__number(text, value);
}

static u64 room_in(const struct controller *controller, const char *path)
{
	u64 limit = UINT64_MAX, used, value;
	char text[TEXT_SIZE];

	for (size_t i = 0; i < ARRAY_SIZE(controller->limits); i++)
		if (read_number(controller, path, controller->limits[i], &value))
			limit = MIN(limit, value);
	if (limit == UINT64_MAX || !read_number(controller, path, controller->usage, &used))
		return limit;
	file__read(text, sizeof(text), "%s%s/memory.stat", controller->root, path);
	for (size_t i = 0; i < ARRAY_SIZE(controller->cache); i++)
		used -= MIN(used, number_after(text, controller->cache[i]));
	return limit - MIN(limit, used);
}

/* A cgroup is limited by each of its ancestors too. */
static u64 room_under(const struct controller *controller)
{
	char text[TEXT_SIZE], *path, *slash;
	u64 room = UINT64_MAX;

	file__read(text, sizeof(text), "/proc/self/cgroup");
	path = strstr(text, controller->line);
	if (!path)
		return room;
	path += strlen(controller->line);
	path[strcspn(path, "\n")] = '\0';
	do {
		u64 here = room_in(controller, path);

		room = MIN(room, here);
		slash = strrchr(path, '/');
		if (slash)
			*slash = '\0';
	} while (slash);
	return room;
}

u64 memory__cgroup_room(void)
{
	u64 v2 = room_under(&controllers[0]), v1 = room_under(&controllers[1]);

	return MIN(v2, v1);
}

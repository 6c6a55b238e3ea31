// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include "image/io.h"
#include "image/jit_advice.h"
#include "image/perfmap.h"
#include "image/ranges.h"

#define MAX_LINE 4096

struct named {
	struct symbol symbol;
	bool asked;
	char name[];
};

struct perfmap {
	struct object object;
	const struct finder *finder;
	struct perfmap_place place;
	/* The rest is under the object's lock. */
	bool complete;
	ino_t inode;
	off_t consumed;

	VEC(struct named *) symbols;
	struct ranges *ranges; /* the bias of each is an index into @symbols */
};

bool perfmap__is_anonymous(const char *path)
{
	static const char *const prefixes[] = {
		"//anon", "/dev/zero", "/anon_hugepage", "/SYSV", "[anon", "[heap]", "[stack",
	};

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (!strncmp(path, prefixes[i], strlen(prefixes[i])))
			return true;
	return !*path;
}

/* The ID that @pid has in its own PID namespace. */
static s32 innermost_pid(s32 pid)
{
	FILE *status = io__stream(io__open("/proc/%d/status", pid));
	char line[512];

	while (status && fgets(line, sizeof(line), status))
		if (!strncmp(line, "NSpid:\t", strlen("NSpid:\t")))
			pid = (s32)strtol(strrchr(line, '\t'), NULL, 10);
	if (status)
		fclose(status);
	return pid;
}

/* "START SIZE NAME", in hexadecimal. A later line replaces an earlier one; a bad one is skipped. */
static int add_line(struct perfmap *map, char *line)
{
	char *name, *end = line + strlen(line);
	u64 start = strtoull(line, &name, 16), size = strtoull(name, &name, 16);
	struct range range = { .start = start, .end = start + size, .bias = map->symbols.len };
	struct named *named;

	if (!isblank((u8)*name) || range.end <= start)
		return 0;
	name += strspn(name, " \t");
	while (end > name && isspace((u8)end[-1]))
		*--end = '\0';
	if (!*name)
		return 0;
	named = malloc(sizeof(*named) + (end - name) + 1);
	if (!named || !vec_push(&map->symbols)) {
		free(named);
		return -ENOMEM;
	}
	memcpy(named->name, name, (end - name) + 1);
	named->asked = false;
	named->symbol = (struct symbol){ start, range.end, .name = named->name };
	map->symbols.items[range.bias] = named;
	return ranges__insert(&map->ranges, &range);
}

/* Read a line, truncated to the buffer. A line without a newline counts only on the @last read. */
static bool read_line(FILE *file, char line[MAX_LINE], bool last)
{
	size_t length = 0;
	int c;

	while ((c = getc_unlocked(file)) != EOF && c != '\n')
		if (length < MAX_LINE - 1)
			line[length++] = (char)c;
	line[length] = '\0';
	return c == '\n' || (last && length);
}

struct perfmap_place perfmap__locate(s32 pid)
{
	struct perfmap_place place;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/root/tmp", pid);
	place.directory = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	place.pid = innermost_pid(pid);
	return place;
}

int perfmap__open(const struct perfmap_place *place, const struct finder *finder, const char *path)
{
	char name[32];

	if (place->directory < 0)
		return finder__open_perf_map(finder, path);
	/* Anyone can write to /tmp, so a link there must not lead us to another file. */
	snprintf(name, sizeof(name), "perf-%d.map", place->pid);
	return io__open_at(place->directory, name, O_NOFOLLOW);
}

static int read_more(struct perfmap *map, bool last)
{
	FILE *file = map->complete ?
			     NULL :
			     io__stream(perfmap__open(&map->place, map->finder, map->object.name));
	char line[MAX_LINE];
	struct stat status;
	int err = 0;

	map->complete |= last;
	if (!file)
		return 0;
	if (!fstat(fileno(file), &status)) {
		if (status.st_ino != map->inode || status.st_size < map->consumed)
			map->consumed = 0;
		map->inode = status.st_ino;
		fseeko(file, map->consumed, SEEK_SET);
		while (!err && read_line(file, line, last)) {
			map->consumed = ftello(file);
			err = add_line(map, line);
		}
	}
	fclose(file);
	return err;
}

static const struct symbol *perfmap_symbol(struct object *object, u64 address, u64 *limit)
{
	struct perfmap *map = (struct perfmap *)object;
	const struct symbol *symbol = NULL;
	const struct range *range;

	pthread_mutex_lock(&object->lock);
	if (!map->finder->live || !map->consumed)
		read_more(map, !map->finder->live);
	range = ranges__from(map->ranges, address);
	if (range && range->start <= address) {
		map->symbols.items[range->bias]->asked = true;
		symbol = &map->symbols.items[range->bias]->symbol;
	}
	if (range)
		*limit = symbol ? range->end : range->start;
	pthread_mutex_unlock(&object->lock);
	return symbol;
}

static int perfmap_refresh(struct object *object)
{
	int err;

	pthread_mutex_lock(&object->lock);
	err = object->seen ? read_more((struct perfmap *)object, false) : 0;
	pthread_mutex_unlock(&object->lock);
	return err;
}

static void perfmap_rest(struct object *object)
{
	struct perfmap *map = (struct perfmap *)object;
	size_t kept = 0;

	pthread_mutex_lock(&object->lock);
	map->complete = true;
	ranges__put(map->ranges);
	map->ranges = NULL;
	vec_for_each(named, &map->symbols) {
		if ((*named)->asked)
			map->symbols.items[kept++] = *named;
		else
			free(*named);
	}
	vec_cut(&map->symbols, kept);
	io__close(&map->place.directory);
	pthread_mutex_unlock(&object->lock);
}

static void perfmap_release(struct object *object)
{
	struct perfmap *map = (struct perfmap *)object;

	object->problem = NULL; /* it is not ours to free */
	io__close(&map->place.directory);
	ranges__put(map->ranges);
	vec_for_each(named, &map->symbols)
		free(*named);
	vec_free(&map->symbols);
}

struct object *perfmap__new(struct objects *objects, const struct finder *finder, s32 pid)
{
	static const struct object_ops ops = {
		.symbol = perfmap_symbol,
		.refresh = perfmap_refresh,
		.rest = perfmap_rest,
		.release = perfmap_release,
	};
	struct perfmap *map;
	char path[32];

	snprintf(path, sizeof(path), PERFMAP_PATH, pid);
	map = objects__add(objects, sizeof(*map), &ops, path);
	if (!map)
		return NULL;
	map->finder = finder;
	map->place = finder->live ? perfmap__locate(pid) :
				    (struct perfmap_place){ .directory = -1 };
	perfmap__set_advice(&map->object, jit_advice__general);
	return &map->object;
}

void perfmap__set_advice(struct object *object, const char *advice)
{
	__atomic_store_n(&object->problem, advice, __ATOMIC_RELEASE);
}

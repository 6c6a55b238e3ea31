// SPDX-License-Identifier: GPL-2.0
#include "image/jitcode.h"
#include "util/sorted_vec.h"

struct jit_function {
	struct symbol symbol;
	bool asked;
	char name[];
};

struct function_start {
	u64 address;
	struct jit_function *function;
};

struct line_start {
	u64 address;
	struct source_line line;
	bool owns_file; /* if not, it shares the string of the line before */
};

/* All under the object's lock, since a live file grows. */
struct jitcode {
	struct object object;
	u64 size;
	bool resting;

	VEC(struct function_start) functions;
	VEC(struct line_start) lines;
};

static struct jit_function *find_function(const struct jitcode *jit, u64 address)
{
	size_t rank = sorted_vec_rank(&jit->functions, address);
	struct jit_function *function = rank ? jit->functions.items[rank - 1].function : NULL;

	return function && address < function->symbol.end ? function : NULL;
}

static const struct symbol *function_at(const struct jitcode *jit, u64 address)
{
	struct jit_function *function = find_function(jit, address);

	if (!function)
		return NULL;
	function->asked = true;
	return &function->symbol;
}

static const struct symbol *jitcode_symbol(struct object *object, u64 address, u64 *limit)
{
	const struct symbol *symbol;

	pthread_mutex_lock(&object->lock);
	symbol = function_at((struct jitcode *)object, address);
	pthread_mutex_unlock(&object->lock);
	if (symbol)
		*limit = symbol->end;
	return symbol;
}

static bool jitcode_line(struct object *object, u64 address, struct source_line *line)
{
	struct jitcode *jit = (struct jitcode *)object;
	const struct symbol *symbol;
	size_t rank;
	bool found;

	pthread_mutex_lock(&object->lock);
	symbol = function_at(jit, address);
	rank = sorted_vec_rank(&jit->lines, address);
	found = symbol && rank && jit->lines.items[rank - 1].address >= symbol->start;
	if (found)
		*line = jit->lines.items[rank - 1].line;
	pthread_mutex_unlock(&object->lock);
	return found;
}

/* Consecutive lines share one file name string, which is freed with the last of them. */
static void drop_orphan_lines(struct jitcode *jit)
{
	const char *unclaimed = NULL;
	size_t kept = 0;

	vec_for_each(start, &jit->lines) {
		if (start->owns_file) {
			free((void *)unclaimed);
			unclaimed = start->line.file;
		}
		if (!find_function(jit, start->address))
			continue;
		start->owns_file = unclaimed;
		unclaimed = NULL;
		jit->lines.items[kept++] = *start;
	}
	free((void *)unclaimed);
	vec_cut(&jit->lines, kept);
}

static void jitcode_rest(struct object *object)
{
	struct jitcode *jit = (struct jitcode *)object;
	size_t kept = 0;

	if (jit->resting)
		return;
	pthread_mutex_lock(&object->lock);
	jit->resting = true;
	vec_for_each(start, &jit->functions) {
		if (start->function->asked)
			jit->functions.items[kept++] = *start;
		else
			free(start->function);
	}
	vec_cut(&jit->functions, kept);
	drop_orphan_lines(jit);
	pthread_mutex_unlock(&object->lock);
}

static void jitcode_release(struct object *object)
{
	struct jitcode *jit = (struct jitcode *)object;

	vec_for_each(start, &jit->functions)
		free(start->function);
	vec_for_each(start, &jit->lines)
		if (start->owns_file)
			free((void *)start->line.file);
	vec_free(&jit->functions);
	vec_free(&jit->lines);
}

struct object *jitcode__new(struct objects *objects, const char *path)
{
	static const struct object_ops ops = {
		.symbol = jitcode_symbol,
		.line = jitcode_line,
		.rest = jitcode_rest,
		.release = jitcode_release,
	};

	return objects__add(objects, sizeof(struct jitcode), &ops, path);
}

int jitcode__add_function(struct object *object, const char *name, u64 size, u64 *address)
{
	struct jitcode *jit = (struct jitcode *)object;
	size_t name_size = strlen(name) + 1;
	struct jit_function *function = malloc(sizeof(*function) + name_size);
	struct function_start *start;

	if (!function)
		return -ENOMEM;
	memcpy(function->name, name, name_size);
	function->asked = false;
	pthread_mutex_lock(&object->lock);
	*address = jit->size;
	function->symbol = (struct symbol){ jit->size, jit->size + size, .name = function->name };
	start = vec_push(&jit->functions);
	if (start) {
		*start = (struct function_start){ jit->size, function };
		jit->size += size;
	} else {
		free(function);
	}
	pthread_mutex_unlock(&object->lock);
	return start ? 0 : -ENOMEM;
}

static int push_line(struct jitcode *jit, u64 address, const char *file, unsigned int line)
{
	const struct line_start *last = jit->lines.len ? &jit->lines.items[jit->lines.len - 1] :
							 NULL;
	bool shared = last && !strncmp(last->line.file, file, PATH_MAX);
	struct line_start *start;
	char *copy;

	if (last && address < last->address)
		return 0;
	copy = shared ? (char *)last->line.file : strndup(file, PATH_MAX);
	start = copy ? vec_push(&jit->lines) : NULL;
	if (!start) {
		if (!shared)
			free(copy);
		return -ENOMEM;
	}
	*start = (struct line_start){ address, { copy, line }, !shared };
	return 0;
}

int jitcode__add_line(struct object *object, u64 address, const char *file, unsigned int line)
{
	int err;

	pthread_mutex_lock(&object->lock);
	err = push_line((struct jitcode *)object, address, file, line);
	pthread_mutex_unlock(&object->lock);
	return err;
}

// SPDX-License-Identifier: GPL-2.0
#include <libiberty/demangle.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include "image/kind.h"

static const char no_memory[] = "out of memory";

const char *object__name(const struct object *object)
{
	return object->name;
}

const char *object__problem(const struct object *object)
{
	return __atomic_load_n(&object->problem, __ATOMIC_ACQUIRE);
}

bool object__is_system(const struct object *object)
{
	const char *name = object->name;

	if (name[0] == '[' || !strncmp(name, "bpf_prog_", strlen("bpf_prog_")))
		return true;
	name += strncmp(name, "/usr/", strlen("/usr/")) ? 0 : strlen("/usr");
	return !strncmp(name, "/lib", strlen("/lib")) && strstr(basename(name), ".so");
}

bool object__is_entry_point(const struct object *object, u64 address)
{
	return address && address == object->entry_point;
}

unsigned int object__doubts(const struct object *object)
{
	return object->seen && !object__problem(object) ? object->doubts : 0;
}

void object__fail(struct object *object, const char *format, ...)
{
	va_list args;
	char *text;
	int length;

	if (object__problem(object))
		return;
	va_start(args, format);
	length = vasprintf(&text, format, args);
	va_end(args);
	__atomic_store_n(&object->problem, length < 0 ? no_memory : text, __ATOMIC_RELEASE);
}

const struct symbol *object__symbol(struct object *object, u64 address, u64 *limit)
{
	u64 unused;

	if (!limit)
		limit = &unused;
	*limit = UINT64_MAX;
	return object->ops->symbol ? object->ops->symbol(object, address, limit) : NULL;
}

bool object__line(struct object *object, u64 address, struct source_line *line)
{
	return object->ops->line && object->ops->line(object, address, line);
}

int object__open(struct object *object, const char *section)
{
	return object->ops->open ? object->ops->open(object, section) : -ENOEXEC;
}

static bool is_mangled(const char *name)
{
	return name[0] == '_' && (name[1] == 'Z' || name[1] == 'R');
}

/* The suffix that the compiler gave to a part split off a function, or "". */
static const char *piece_suffix(const char *stem)
{
	return strstr(stem, ".part.") ?: strstr(stem, ".cold") ?: "";
}

enum name_form {
	FORM_BARE,
	FORM_PIECE, /* with the suffix of a part */
	FORM_SIGNATURE,
};

static char *demangle_stem(const char *stem, enum name_form form)
{
	if (form != FORM_SIGNATURE)
		return cplus_demangle(stem, DMGL_AUTO);
	/* In Rust's legacy mangling, the instances of a generic function differ only in a hash. */
	return (stem[1] == 'Z' ? rust_demangle(stem, DMGL_VERBOSE) : NULL) ?:
		       cplus_demangle(stem, DMGL_AUTO | DMGL_PARAMS);
}

/* With any "@plt" or "@VERSION" kept. NULL if it is not a mangled name. */
static char *demangle(const char *name, enum name_form form)
{
	const char *suffix = strchrnul(name, '@');
	char *stem = strndup(name, suffix - name);
	char *plain = stem ? demangle_stem(stem, form) : NULL;
	char *whole;

	if (!plain || asprintf(&whole, "%s%s%s", plain,
			       form == FORM_PIECE ? piece_suffix(stem) : "", suffix) < 0)
		whole = NULL;
	free(plain);
	free(stem);
	return whole;
}

static const char *name_of(struct object *object, const struct symbol *symbol, enum name_form form)
{
	u64 key = (uintptr_t)symbol + form;
	char *name;

	if (!is_mangled(symbol->name))
		return symbol->name;
	pthread_mutex_lock(&object->lock);
	name = map__get(&object->demangled, key);
	if (!name) {
		name = demangle(symbol->name, form);
		if (name && map__put(&object->demangled, key, name)) {
			free(name);
			name = NULL;
		}
	}
	pthread_mutex_unlock(&object->lock);
	return name ? name : symbol->name;
}

const char *object__symbol_name(struct object *object, const struct symbol *symbol)
{
	return name_of(object, symbol, FORM_BARE);
}

const char *object__function_name(struct object *object, const struct symbol *symbol)
{
	return name_of(object, symbol, FORM_PIECE);
}

const char *object__signature(struct object *object, const struct symbol *symbol)
{
	const char *signature = name_of(object, symbol, FORM_SIGNATURE);

	if (signature == symbol->name || !strcmp(signature, object__function_name(object, symbol)))
		return NULL;
	return signature;
}

size_t symbol_name__split_unnamed(const char *name, u64 *address)
{
	const char *plus = strrchr(name, '+');
	size_t digits;

	if (!plus || strncmp(plus, "+0x", strlen("+0x")) != 0)
		return 0;
	digits = strspn(plus + strlen("+0x"), "0123456789abcdefABCDEF");
	if (!digits || digits > 2 * sizeof(*address) || plus[strlen("+0x") + digits])
		return 0;
	*address = strtoull(plus + 1, NULL, 16);
	return plus - name;
}

/* What gcc and clang add to the name of a copy, or of a part, of a function. */
static bool is_clone_suffix(const char *suffix)
{
	static const char *const words[] = { "isra",	    "constprop",  "part",  "cold",
					     "lto_priv",    "localalias", "clone", "llvm",
					     "specialized", "__uniq",	  "__part" };

	if (*suffix++ != '.')
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (!strncmp(suffix, words[i], strlen(words[i])) &&
		    strchr(".@", suffix[strlen(words[i])]))
			return true;
	return *suffix >= '0' && *suffix <= '9';
}

size_t symbol_name__stem(const char *symbol)
{
	const char *end = symbol;

	while (*end && *end != '@' && !is_clone_suffix(end))
		end++;
	return end - symbol;
}

char *symbol_name__demangle(const char *symbol)
{
	return is_mangled(symbol) ? demangle(symbol, FORM_BARE) : NULL;
}

char *symbol_name__signature(const char *symbol)
{
	char *plain = is_mangled(symbol) ? cplus_demangle(symbol, DMGL_AUTO | DMGL_PARAMS) : NULL;

	return plain ?: strdup(symbol);
}

/* Past the template arguments, or Go's type arguments or an ABI tag, at @text; or NULL. */
static const char *skip_arguments(const char *text)
{
	int depth = 0;

	do {
		depth += (*text == '<' || *text == '[') - (*text == '>' || *text == ']');
	} while (*text && *++text && depth > 0);
	return depth ? NULL : text;
}

static enum name_match match_spelling(const char *spelling, const char *name)
{
	enum name_match match = NAME_EQUAL;

	while (spelling && *spelling) {
		if (*spelling == *name) {
			spelling++;
			name++;
		} else if (*spelling == '<' || *spelling == '[') {
			spelling = skip_arguments(spelling);
			match = NAME_CLONE;
		} else {
			break;
		}
	}
	if (!spelling || *name)
		return NAME_DIFFERS;
	if (!*spelling || (*spelling == '@' && strcmp(spelling, "@plt") != 0))
		return match;
	return is_clone_suffix(spelling) ? NAME_CLONE : NAME_DIFFERS;
}

enum name_match symbol_name__match(const char *symbol, const char *name)
{
	enum name_form last = strchr(name, '(') || strstr(name, "::h") ? FORM_SIGNATURE :
									 FORM_PIECE;
	u64 address, wanted;
	size_t object = symbol_name__split_unnamed(symbol, &address);
	enum name_match match;

	/* The end of a file's name, as in libc.so.6, is not the suffix of a copy. */
	if (object)
		return symbol_name__split_unnamed(name, &wanted) == object && wanted == address &&
				       !strncmp(symbol, name, object) ?
			       NAME_EQUAL :
			       NAME_DIFFERS;
	match = match_spelling(symbol, name);
	for (enum name_form form = FORM_BARE; form <= last && is_mangled(symbol); form++) {
		char *demangled = demangle(symbol, form);
		enum name_match other = match_spelling(demangled, name);

		match = MAX(match, other);
		free(demangled);
	}
	return match;
}

static void object__free(struct object *object)
{
	if (object->ops->release)
		object->ops->release(object);
	if (object->problem != no_memory)
		free((void *)object->problem);
	map__free(&object->demangled, free);
	pthread_mutex_destroy(&object->lock);
	free(object->name);
	free(object);
}

void *objects__add(struct objects *objects, size_t size, const struct object_ops *ops,
		   const char *name)
{
	struct object *object = calloc(1, size);
	char *copy = strdup(name);

	if (!object || !copy || !vec_push(&objects->all))
		goto fail;
	if (ops->refresh) {
		if (!vec_push(&objects->followed)) {
			objects->all.len--;
			goto fail;
		}
		objects->followed.items[objects->followed.len - 1] = object;
	}
	objects->all.items[objects->all.len - 1] = object;
	*object = (struct object){ .ops = ops, .name = copy, .lock = PTHREAD_MUTEX_INITIALIZER };
	return object;
fail:
	free(copy);
	free(object);
	return NULL;
}

int objects__refresh(struct objects *objects)
{
	vec_for_each(object, &objects->followed) {
		int err = (*object)->ops->refresh(*object);

		if (err)
			return err;
	}
	return 0;
}

void objects__sweep(struct objects *objects)
{
	size_t kept = 0;

	vec_for_each(object, &objects->followed)
		if ((*object)->users)
			objects->followed.items[kept++] = *object;
	objects->followed.len = kept;

	kept = 0;
	vec_for_each(it, &objects->all) {
		struct object *object = *it;

		if (!object->users && !object->seen) {
			object__free(object);
			continue;
		}
		if (!object->users && object->ops->rest)
			object->ops->rest(object);
		objects->all.items[kept++] = object;
	}
	objects->all.len = kept;
}

void objects__free(struct objects *objects)
{
	vec_for_each(object, &objects->all)
		object__free(*object);
	vec_free(&objects->all);
	vec_free(&objects->followed);
}

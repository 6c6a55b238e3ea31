/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An object is code with symbols: an ELF file, the vDSO, the kernel, a module, the JIT code of a
 * process or a raw file. It lives as long as its machine. It has its own addresses (link-time ones
 * for ELF), which do not depend on where it is mapped. These functions are thread-safe.
 */
#ifndef RTIT_IMAGE_OBJECT_H
#define RTIT_IMAGE_OBJECT_H

#include "util/types.h"

struct object;

/* It lives as long as its object, so its address identifies it. */
struct symbol {
	u64 start;
	u64 end;
	const char *name; /* as in the file, not demangled */
	const char *const *aliases; /* its other names, up to a NULL; or NULL */
	bool is_ifunc; /* it only picks the function that runs under its name */
	bool is_label; /* its ELF file gives it no size, so it may be a place in other code */
	bool is_unnamed; /* it is only an unwind entry, and its name is "OBJECT+0xADDRESS" */
};

struct source_line {
	const char *file;
	unsigned int line;
};

/* As perf names it: "/usr/bin/xz", "[vdso]", "[kernel.kallsyms]". */
const char *object__name(const struct object *object);

/* Why the object's code cannot be read and what to do about it, or NULL if it can. */
const char *object__problem(const struct object *object);

/* Whether it is the kernel's code, or a shared library under /lib or /usr/lib. */
bool object__is_system(const struct object *object);

/* Whether @address is where the object starts to run as a program. */
bool object__is_entry_point(const struct object *object, u64 address);

/* Why the code that can be read may not be the code that ran. */
enum code_doubt {
	DOUBT_WRITABLE = 1 << 0, /* a process made it writable */
	DOUBT_MODIFIED = 1 << 1, /* it has no build ID, and is newer than the recording */
	DOUBT_REPLACED =
		1 << 2, /* it shared addresses with other code, so only time tells which ran */
};

/* A set of enum code_doubt. */
unsigned int object__doubts(const struct object *object);

/*
 * The function that holds @address, or NULL. *@limit, unless NULL, becomes the first address above
 * @address for which the answer differs. Symbols are read on first use. Once the machine has
 * forgotten a process, its JIT symbols remain only if they were looked up before.
 */
const struct symbol *object__symbol(struct object *object, u64 address, u64 *limit);

/* The name to show for @symbol of @object: C++ and Rust names demangled, as perf shows them. */
const char *object__symbol_name(struct object *object, const struct symbol *symbol);
/* The same, but a split-off part of a function keeps its ".cold" or ".part.N", as it does in C. */
const char *object__function_name(struct object *object, const struct symbol *symbol);

/*
 * What tells @symbol from others of that name: a C++ function's parameters, or the hash of a Rust
 * function's instance. NULL if it has no more than its name.
 */
const char *object__signature(struct object *object, const struct symbol *symbol);

enum name_match {
	NAME_DIFFERS,
	NAME_CLONE, /* a compiler's copy, part or instance: "f.isra.0", "f.cold", "f<int>" */
	NAME_EQUAL, /* as in the file or demangled, with or without its version */
};

/* How the name that a user gave for a function matches @symbol, a name as in the file. */
enum name_match symbol_name__match(const char *symbol, const char *name);

/* If @name is "OBJECT+0xADDRESS", the size of OBJECT, and the address in *@address; otherwise 0. */
size_t symbol_name__split_unnamed(const char *name, u64 *address);
/* The size of @symbol without its version, and without the suffix of a copy or a part. */
size_t symbol_name__stem(const char *symbol);
/* Without parameters, for the caller to free. NULL if it is not mangled. */
char *symbol_name__demangle(const char *symbol);
/* Demangled with its parameters, for the caller to free. NULL on ENOMEM. */
char *symbol_name__signature(const char *symbol);

/* The file's name lives as long as the object. */
bool object__line(struct object *object, u64 address, struct source_line *line);

/*
 * A new descriptor, for the caller to close, of the object's ELF file or, if that lacks @section,
 * of its debug file. @section may be NULL. A negative errno if there is no such file any more.
 */
int object__open(struct object *object, const char *section);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The names and lines of a jitdump file, as an object. A JIT reuses addresses, so the object has
 * its own address space, in which the functions are laid out in load order.
 */
#ifndef RTIT_IMAGE_JITCODE_H
#define RTIT_IMAGE_JITCODE_H

#include "image/kind.h"

struct object *jitcode__new(struct objects *objects, const char *path);
/* *@address becomes the function's start in the object. */
int jitcode__add_function(struct object *object, const char *name, u64 size, u64 *address);
/* The line holds from @address, in the latest function, up to the next line or the end. */
int jitcode__add_line(struct object *object, u64 address, const char *file, unsigned int line);

#endif

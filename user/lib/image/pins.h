/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Keeps a live target's mapped files open from when the mmap record is read until the decoder
 * reaches it or the files are cached, because they may be deleted in between. Opening can block, so
 * a separate thread does it. These functions are thread-safe.
 */
#ifndef RTIT_IMAGE_PINS_H
#define RTIT_IMAGE_PINS_H

#include "image/finder.h"

struct pins;

/*
 * @symfs, which may be "", must outlive the result. Returns NULL on ENOMEM, or if no thread can be
 * started.
 */
struct pins *pins__new(const char *symfs);
void pins__free(struct pins *pins);

/* Take note of a sideband event. Events may come in any order. Does not block. */
void pins__note(struct pins *pins, const struct sideband *event);

/* Wait until each file that has been noted is open, or cannot be. */
void pins__wait(struct pins *pins);

/* A new descriptor of that file, or -ENOENT. */
int pins__open(struct pins *pins, const struct file_id *id);

/* @fd is a negative errno if the file is gone, or -ESTALE if it was overwritten. */
typedef void pin_visitor(void *context, const struct file_id *id, int fd);

/*
 * Visit each file, and each perf map that exists. No other thread may expire pins meanwhile.
 * Returns whether there were descriptors enough for all files.
 */
bool pins__visit(struct pins *pins, pin_visitor *visit, void *context);

/* Call once the decoder has seen all the sideband up to @time. */
void pins__expire(struct pins *pins, u64 time);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Files that a live target has mapped, held open from the moment that the record is read until the
 * decoder has reached it. By then they may have been deleted. Opening can block, so it is done by a
 * thread of its own. Any thread may call these.
 */
#ifndef RTIT_IMAGE_PINS_H
#define RTIT_IMAGE_PINS_H

#include "image/finder.h"

struct pins;

/* @finder must outlive it. NULL without memory or a thread. */
struct pins *pins__new(const struct finder *finder);
void pins__free(struct pins *pins);

/* Hear of some sideband, in any order. It does not block. */
void pins__note(struct pins *pins, const struct sideband *event);

/* A new descriptor of that file, or -ENOENT. */
int pins__open(struct pins *pins, const struct file_id *id);

/* The decoder has seen all the sideband up to @time. */
void pins__expire(struct pins *pins, u64 time);

#endif

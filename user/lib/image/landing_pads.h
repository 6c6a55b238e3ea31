/* SPDX-License-Identifier: GPL-2.0 */
/* The landing pad of each call site, from an object's exception tables (LSDA). */
#ifndef RTIT_IMAGE_LANDING_PADS_H
#define RTIT_IMAGE_LANDING_PADS_H

#include "image/object.h"

struct landing_pads;

/* Empty if @object has no such tables; NULL on ENOMEM. */
struct landing_pads *landing_pads__new(struct object *object);
void landing_pads__free(void *landing_pads);

/* Whether @address is the landing pad of any call. */
bool landing_pads__has(const struct landing_pads *landing_pads, u64 address);
/* The landing pad of the call at @address, or 0. */
u64 landing_pads__find(const struct landing_pads *landing_pads, u64 address);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* Recognizes code whose calls, jumps and returns do not mean what they usually do. */
#ifndef RTIT_FLOW_IDIOMS_H
#define RTIT_FLOW_IDIOMS_H

#include "flow/block.h"

/*
 * Set the flags of @block. @loads_sp is whether its last write of the stack pointer is SP_LOADED.
 */
void idioms__classify(struct block *block, const struct view *view, bool loads_sp);

#endif

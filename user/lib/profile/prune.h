/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RTIT_PROFILE_PRUNE_H
#define RTIT_PROFILE_PRUNE_H

#include "profile/profile.h"

/* Remove the functions, lines and nodes that have no counts. Returns 0 or -ENOMEM. */
int profile__prune(struct profile *profile);

#endif

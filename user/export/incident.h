/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RTIT_EXPORT_INCIDENT_H
#define RTIT_EXPORT_INCIDENT_H

#include <stdio.h>
#include "analysis/incident.h"

/* The answer of rtit catch, for people. */
void incident__print(FILE *out, const struct incident *incident);
/* The part of it that says where a slow call spent its time. */
void slow_call__print(FILE *out, const struct incident *incident);

#endif

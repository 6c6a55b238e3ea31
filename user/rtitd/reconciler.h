/* SPDX-License-Identifier: GPL-2.0 */
/* Keeping the configuration file's captures running. For the main thread alone. */
#ifndef RTITD_RECONCILER_H
#define RTITD_RECONCILER_H

#include <jansson.h>

/* @captures has orders by name. One that is as it was, and is tracing, is not disturbed. */
void reconciler__set(json_t *captures);
/* Start each capture whose target has appeared, or has been replaced by a new one. */
void reconciler__run(void);

#endif

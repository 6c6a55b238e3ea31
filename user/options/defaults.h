/* SPDX-License-Identifier: GPL-2.0 */
/* Defaults that the command line and the daemon must agree on. */
#ifndef RTIT_OPTIONS_DEFAULTS_H
#define RTIT_OPTIONS_DEFAULTS_H

#define DEFAULT_SOCKET "/run/rtit/rtitd.sock"

#endif

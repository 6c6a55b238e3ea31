/* SPDX-License-Identifier: GPL-2.0 */
/* The one place for the release's number: the packages, dkms.conf and rtit.pc take it from here. */
#ifndef RTIT_UTIL_VERSION_H
#define RTIT_UTIL_VERSION_H

#define RTIT_RELEASE "0.1.0"

#endif

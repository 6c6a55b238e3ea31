/* SPDX-License-Identifier: GPL-2.0 */
/* The library never prints. A function that fails returns a negative errno and sets a message. */
#ifndef RTIT_UTIL_ERROR_H
#define RTIT_UTIL_ERROR_H

#include <errno.h>
#include "rtit.h"
#include "util/types.h"
#include "util/wording.h"

/* Say what went wrong and what to do about it. */
__printf(2, 3) void error__format(struct rtit_error *error, const char *format, ...);

/* The same as an expression, whose value is -@errnum. */
#define error__set(error, errnum, ...)             \
	({                                         \
		int errnum_ = (errnum);            \
		error__format(error, __VA_ARGS__); \
		errnum_ > 0 ? -errnum_ : -EIO;     \
	})

#define error__no_memory(error) error__set(error, ENOMEM, "out of memory")

#endif

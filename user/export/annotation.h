/* SPDX-License-Identifier: GPL-2.0 */
/* The formats of rtit annotate. @profile has the totals, and the limit on what is shown. */
#ifndef RTIT_EXPORT_ANNOTATION_H
#define RTIT_EXPORT_ANNOTATION_H

#include <stdio.h>
#include "analysis/annotation.h"

/* These return 0 or -ENOMEM. Errors in writing are left in @out. */
int annotation__print(FILE *out, const struct annotation *annotation,
		      const struct profile *profile);
int annotation__print_json(FILE *out, const struct annotation *annotation,
			   const struct profile *profile);

/* Whether a line or an instruction of @listing that ran @instructions is shown. */
static inline bool listing__shows(const struct listing *listing, const struct profile *profile,
				  u64 instructions)
{
	return 100.0 * (double)instructions >=
	       profile->percent_limit * (double)listing->function->self.instructions;
}

#endif

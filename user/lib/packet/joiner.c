// SPDX-License-Identifier: GPL-2.0
#include "packet/joiner.h"

static void hold(struct joiner *joiner, const u8 *bytes, size_t size)
{
	memmove(joiner->held, bytes, size);
	joiner->nr_held = size;
}

size_t joiner__feed(struct joiner *joiner, const u8 *bytes, size_t size, packet_reader *reader,
		    void *context)
{
	size_t held = joiner->nr_held, taken = 0;
	bool paused = false;

	if (!size)
		return 0;
	if (held) {
		size_t lent = MIN(size, JOINER_NEEDS), used;

		memcpy(joiner->held + held, bytes, lent);
		used = reader(context, joiner->held, held + lent, &paused);
		if (used < held) {
			/* Unless the reader paused, the input was too short and is now all held. */
			taken = paused ? 0 : lent;
			hold(joiner, joiner->held + used, held - used + taken);
			return taken;
		}
		joiner->nr_held = 0;
		taken = used - held;
	}
	if (!paused)
		taken += reader(context, bytes + taken, size - taken, &paused);
	if (paused)
		return taken;
	hold(joiner, bytes + taken, size - taken);
	return size;
}

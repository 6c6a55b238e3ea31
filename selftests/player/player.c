// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include <sys/socket.h>
#include <sys/user.h>
#include "packet/packet.h"
#include "util/monotonic.h"
#include "player.h"

#define STEP BIT(18)

struct output {
	const struct player *player;
	u64 head;
	u64 published;
	bool in_gap;
};

static void copy_in(u8 *ring, u64 ring_size, u64 position, const void *data, size_t size)
{
	size_t at = position & (ring_size - 1), first = MIN(size, ring_size - at);

	memcpy(ring + at, data, first);
	memcpy(ring, (const u8 *)data + first, size - first);
}

static void publish(struct output *output, u64 flags)
{
	const struct ring *ring = output->player->ring;
	const struct {
		struct perf_event_header header;
		u64 offset, size, flags;
		struct sample_id id;
	} record = { { PERF_RECORD_AUX, 0, sizeof(record) },
		     output->published,
		     output->head - output->published,
		     flags,
		     output->player->id };
	u64 head = ring->page->data_head;

	/* One record for each watermark of trace: these cannot fill their ring first. */
	copy_in((u8 *)ring->page + PAGE_SIZE, ring->data_size, head, &record, sizeof(record));
	__atomic_store_n(&ring->page->data_head, head + sizeof(record), __ATOMIC_RELEASE);
	__atomic_store_n(&ring->page->aux_head, output->head, __ATOMIC_RELEASE);
	output->published = output->head;
	send(output->player->wake_fd, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void put(struct output *output, const u8 *data, size_t size)
{
	const struct ring *ring = output->player->ring;
	u64 tail = __atomic_load_n(&ring->page->aux_tail, __ATOMIC_ACQUIRE);
	bool found = true;
	size_t skipped;

	if (output->head + size - tail > ring->aux_size) {
		if (!output->in_gap)
			publish(output, PERF_AUX_FLAG_TRUNCATED);
		output->in_gap = true;
		return;
	}
	skipped = output->in_gap ? packet__find_psb(data, size, &found) : 0;
	if (!found)
		return;
	output->in_gap = false;
	copy_in(ring->aux, ring->aux_size, output->head, data + skipped, size - skipped);
	output->head += size - skipped;
	if (output->head - output->published >= output->player->watermark)
		publish(output, 0);
}

static void sleep_until(u64 ns)
{
	const struct timespec end = { (time_t)(ns / NS_PER_S), (long)(ns % NS_PER_S) };

	if (ns > monotonic_ns())
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL);
}

double player__run(const struct player *player)
{
	struct output output = { .player = player };
	u64 began = monotonic_ns(), played = 0;

	for (u64 lap = 0; lap < player->laps; lap++) {
		for (size_t at = 0; at < player->size; at += STEP) {
			size_t size = MIN(STEP, player->size - at);

			put(&output, player->trace + at, size);
			played += size;
			sleep_until(began + (u64)((double)played / (double)player->rate * 1e9));
		}
	}
	publish(&output, 0);
	return (double)(monotonic_ns() - began) / 1e9;
}

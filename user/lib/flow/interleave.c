// SPDX-License-Identifier: GPL-2.0
#include "flow/internal.h"
#include "flow/fast_state.h"
#include "flow/interleave.h"

struct group {
	struct flow_worker *worker;
	work_source *next_item;
	void *context;
	struct work_item items[INTERLEAVE_SIZE];
	struct fast_state states[INTERLEAVE_SIZE];
};

static void pass(struct work_item *item, size_t size)
{
	item->bytes += size;
	item->size -= size;
}

static void catch_up(struct work_item *item, const struct fast_state *fast)
{
	item->flow->offset += fast->at - item->bytes;
	pass(item, fast->at - item->bytes);
}

/* Run the reference path until member @index enters the fast path. False if it runs out of work. */
static bool enter_fast_path(struct group *group, unsigned int index)
{
	struct work_item *item = &group->items[index];

	for (bool paused = false;;) {
		if ((paused || !item->size) && !group->next_item(group->context, index, item))
			return false;
		pass(item, flow__feed_until_fast(item->flow, group->worker, item->bytes, item->size,
						 item->limit_tsc));
		paused = item->flow->due;
		if (paused || !item->size)
			continue;
		if (fast_state__enter(&group->states[index], item->flow, item->bytes, item->size))
			return true;
		catch_up(item, &group->states[index]);
	}
}

/* The same, for a member that has just left the fast path. */
static bool reenter(struct fast_state *states, unsigned int index)
{
	struct group *group = container_of(states, struct group, states);

	catch_up(&group->items[index], &states[index]);
	return enter_fast_path(group, index);
}

/* Remove @fast from its ring. Returns the next fast state, or NULL if the ring is now empty. */
static struct fast_state *leave_ring(struct fast_state *fast)
{
	struct fast_state *before = fast;

	while (before->next != fast)
		before = before->next;
	before->next = fast->next;
	return before == fast ? NULL : fast->next;
}

void interleave__feed(struct flow_worker *worker, work_source *next_item, void *context)
{
	struct fast_state *ring, *fast;
	unsigned int size = 0;
	struct group group;

	group.worker = worker;
	group.next_item = next_item;
	group.context = context;
	memset(group.items, 0, sizeof(group.items));
	while (size < INTERLEAVE_SIZE && enter_fast_path(&group, size))
		size++;
	for (unsigned int i = 0; i < size; i++)
		group.states[i].next = &group.states[(i + 1) % size];
	ring = size ? group.states : NULL;

	while (ring) {
		int empty = size == INTERLEAVE_SIZE && !worker->no_avx2 ?
				    fast_path__run_avx2(group.states, reenter) :
				    -1;

		fast = empty < 0 ? fast_path__run(ring) : &group.states[empty];
		if (empty < 0 && reenter(group.states, fast - group.states)) {
			ring = fast->next;
		} else {
			ring = leave_ring(fast);
			size--;
		}
	}
}

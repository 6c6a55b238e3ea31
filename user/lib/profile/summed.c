// SPDX-License-Identifier: GPL-2.0
#include "profile/summed.h"

static void add_part(struct summed_row *row, const struct function *part)
{
	struct function *sum = &row->function;

	sum->calls += part->calls;
	cost__add(&sum->self, part->self);
	sum->total.instructions = MAX(sum->total.instructions, part->total.instructions);
	sum->total.time = MAX(sum->total.time, part->total.time);
	row->count++;
}

/* Until the rows are sorted, the @first of each is its own index. */
static int make_rows(const struct profile *profile, struct summed_functions *summed)
{
	struct map by_object = {}; /* the index of its row, plus one */
	int err = 0;

	for (u32 i = 0; !err && i < profile->functions.len; i++) {
		const struct function *function = &profile->functions.items[i];
		bool nameless = function__lacks_name(function);
		u64 key = (uintptr_t)function->object;
		uintptr_t known = nameless ? (uintptr_t)map__get(&by_object, key) : 0;
		struct summed_row row = { *function, summed->rows.len, 1 };

		if (known) {
			summed->places[i] = (struct summed_place){
				known - 1, summed->rows.items[known - 1].count
			};
			add_part(&summed->rows.items[known - 1], function);
			continue;
		}
		if (nameless)
			row.function = (struct function){ UNKNOWN_NAME,
							  function->object,
							  .calls = function->calls,
							  .self = function->self,
							  .total = function->total,
							  .durations = function->durations };
		summed->places[i].row = row.first;
		err = vec_add(&summed->rows, row);
		if (!err && nameless)
			err = map__put(&by_object, key, (void *)summed->rows.len);
	}
	map__free(&by_object, NULL);
	return err;
}

struct share *summed_functions__shares(const struct summed_functions *summed,
				       const struct profile *profile, u32 first, u32 end)
{
	struct share *shares = calloc(summed->rows.len + 1, sizeof(*shares));

	for (u32 i = first; shares && i < end; i++) {
		const struct call_node *node = &profile->nodes.items[i];

		if (node->depth)
			share__add(&shares[summed->places[node->index].row], node, i);
	}
	return shares;
}

/* The parts call each other, so neither their totals nor their durations can be added up. */
static int complete_rows(const struct profile *profile, struct summed_functions *summed)
{
	struct share *shares = summed_functions__shares(summed, profile, 0, profile->nodes.len);
	struct map by_object = {};
	int err = shares ? 0 : -ENOMEM;

	vec_for_each(known, &profile->unnamed_sums)
		err = err ?: map__put(&by_object, (uintptr_t)known->object, known);
	vec_for_each(row, &summed->rows) {
		struct function *sum = &row->function;
		const struct unnamed_sum *known = map__get(&by_object, (uintptr_t)sum->object);

		if (err || row->count == 1)
			continue;
		sum->durations = known ? known->durations : (struct durations){};
		if (profile->nodes.len)
			sum->total = shares[row->first].total;
		else if (known)
			sum->total = known->total;
		sum->total.instructions = MAX(sum->total.instructions, sum->self.instructions);
	}
	map__free(&by_object, NULL);
	free(shares);
	return err;
}

static int compare_rows(const void *left, const void *right)
{
	const struct summed_row *a = left, *b = right;

	return function__compare(&a->function, &b->function) ?: ascending(a->first, b->first);
}

static int sort_rows(const struct profile *profile, struct summed_functions *summed)
{
	u32 *moved_to = calloc(summed->rows.len + 1, sizeof(*moved_to)), first = 0;

	if (!moved_to)
		return -ENOMEM;
	vec_sort(&summed->rows, compare_rows);
	vec_for_each(row, &summed->rows) {
		moved_to[row->first] = row - summed->rows.items;
		row->first = first;
		first += row->count;
	}
	for (u32 i = 0; i < profile->functions.len; i++) {
		struct summed_place *place = &summed->places[i];

		place->row = moved_to[place->row];
		summed->parts[summed->rows.items[place->row].first + place->part] = i;
	}
	free(moved_to);
	return 0;
}

int profile__sum_unnamed(const struct profile *profile, struct summed_functions *summed)
{
	*summed = (struct summed_functions){
		.parts = calloc(profile->functions.len + 1, sizeof(*summed->parts)),
		.places = calloc(profile->functions.len + 1, sizeof(*summed->places)),
	};
	if (!summed->parts || !summed->places || make_rows(profile, summed) ||
	    complete_rows(profile, summed))
		return -ENOMEM;
	return sort_rows(profile, summed);
}

void summed_functions__free(struct summed_functions *summed)
{
	vec_free(&summed->rows);
	free(summed->parts);
	free(summed->places);
}

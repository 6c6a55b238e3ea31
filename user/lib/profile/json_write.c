// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <string.h>
#include "profile/json.h"
#include "profile/json_parts.h"

const char *const profile_flag_names[NR_PROFILE_FLAGS] = {
	"functions", "lines",	 "inlined",	"coverage",  "blocks",	"stacks",
	"durations", "threads",	 "line_totals", "tree",	     "by_time", "instructions",
	"objects",   "commands", "processes",	"locations",
};

static json_t *problems_json(const struct totals *totals)
{
	json_t *problems = json_array();

	vec_for_each(problem, &totals->problems)
		problems = append(problems, json_pack("{ss so sI so}", "kind", problem->kind,
						      "object", string_or_null(problem->object),
						      "count", (json_int_t)problem->count,
						      "message", escape__json(problem->message)));
	return problems;
}

static json_t *totals_json(const struct profile *profile)
{
#define COUNT(field) #field, (json_int_t)totals->field
	const struct totals *totals = &profile->totals;
	json_t *json = json_pack("{sb sI sI sI sI sI sI sI sI sI sI sf sb so}", "exact",
				 profile__is_exact(profile), COUNT(instructions), COUNT(branches),
				 COUNT(calls), COUNT(returns), COUNT(errors), COUNT(overflows),
				 COUNT(gaps), COUNT(trace_bytes), COUNT(skipped_bytes), "held_ns",
				 (json_int_t)totals->held_time, "coverage",
				 totals__coverage(totals), "partial", totals->partial, "problems",
				 problems_json(totals));

	if (!totals->budgeted)
		return json;
	return extend(json, json_pack("{sI sI}", "covered_ns", (json_int_t)totals->covered_time,
				      "elapsed_ns", (json_int_t)totals->elapsed_time));
}

json_t *costs_json(struct cost self, struct cost total)
{
	return json_pack("{sI sI sI sI}", "self_instructions", (json_int_t)self.instructions,
			 "total_instructions", (json_int_t)total.instructions, "self_time_ns",
			 (json_int_t)self.time, "total_time_ns", (json_int_t)total.time);
}

static json_t *durations_json(const struct durations *durations)
{
#define NS(field) #field "_ns", (json_int_t)durations->field
	if (!durations->count)
		return json_null();
	return json_pack("{sI sI sI sI sI sI si}", "count", (json_int_t)durations->count, NS(min),
			 NS(median), NS(p99), NS(max), NS(slowest_began), "slowest_tid",
			 durations->slowest_tid);
}

/* The lists may be large, so each item is written as it is made. */
struct json_writer {
	FILE *out;
	const struct profile *profile;
	struct summed_functions summed;
	u64 least; /* the weight of the smallest item that is written */
	u32 *row_places; /* the index in the JSON of each row that is written, and of each node */
	u32 *node_places;
	u32 nr_items; /* of the current list */
	int err;
};

static void put_item(struct json_writer *writer, json_t *item)
{
	if (!item) {
		writer->err = -ENOMEM;
		return;
	}
	fputs(writer->nr_items++ ? ",\n    " : "\n    ", writer->out);
	json_dumpf(item, writer->out, 0);
	json_decref(item);
}

static bool is_shown(const struct json_writer *writer, struct cost self, struct cost total)
{
	return profile__shows(writer->profile, writer->least, self, total);
}

static bool is_row_shown(const struct json_writer *writer, size_t index)
{
	const struct function *function = &writer->summed.rows.items[index].function;

	return is_shown(writer, function->self, function->total);
}

static json_t *name_json(const struct profile *profile, const struct function *function, u64 calls)
{
	json_t *json = json_pack("{so so sI}", "name", escape__json(function->name), "object",
				 escape__json(function__object(function)), "calls",
				 (json_int_t)calls);

	if (profile__has(profile, PROFILE_INLINED))
		json = extend(json, json_pack("{sb}", "inlined", function->inlined));
	return json;
}

static json_t *self_json(struct cost self)
{
	return json_pack("{sI}", "self_instructions", (json_int_t)self.instructions);
}

static json_t *with_text(json_t *json, const char *member, const char *text)
{
	return text ? extend(json, json_pack("{so}", member, escape__json(text))) : json;
}

json_t *function_json(const struct profile *profile, const struct function *function,
		      bool has_address)
{
	json_t *json = extend(name_json(profile, function, function->calls),
			      profile__has(profile, PROFILE_STACKS) ?
				      costs_json(function->self, function->total) :
				      self_json(function->self));

	if (profile__has(profile, PROFILE_DURATIONS))
		json = extend(json,
			      json_pack("{so}", "durations", durations_json(&function->durations)));
	/* A string, since a kernel address is too large for many JSON readers. */
	if (has_address)
		json = extend(json, json_pack("{so}", "address",
					      json_sprintf("0x%" PRIx64, function->address)));
	json = with_text(json, "symbol", function->symbol);
	json = with_text(json, "signature", function->signature);
	if (function->file)
		json = extend(json, json_pack("{so si}", "file", escape__json(function->file),
					      "line", function->line));
	return json;
}

json_t *row_json(const struct profile *profile, const struct summed_functions *summed, size_t index)
{
	const struct summed_row *row = &summed->rows.items[index];
	json_t *json = function_json(profile, &row->function, row->function.symbol), *parts;

	if (function__lacks_name(&row->function)) {
		parts = json_array();
		for (u32 i = 0; i < row->count; i++) {
			u32 part = summed->parts[row->first + i];

			parts = append(parts, function_json(profile,
							    &profile->functions.items[part], true));
		}
		json = extend(json, json_pack("{so}", "parts", parts));
	}
	return json;
}

static void put_function(struct json_writer *writer, size_t index)
{
	writer->row_places[index] = writer->nr_items;
	if (is_row_shown(writer, index))
		put_item(writer, row_json(writer->profile, &writer->summed, index));
}

static void put_thread(struct json_writer *writer, size_t index)
{
	const struct profile *profile = writer->profile;
	const struct profile_thread *thread = &profile->threads.items[index];
	const struct call_node *root = &profile->nodes.items[thread->node];
	struct share *shares;
	json_t *functions;

	if (!is_shown(writer, root->self, root->total))
		return;
	shares = summed_functions__shares(&writer->summed, profile, thread->node, root->end);
	functions = shares ? json_array() : NULL;
	for (size_t i = 0; functions && i < writer->summed.rows.len; i++) {
		const struct function *function = &writer->summed.rows.items[i].function;

		if ((shares[i].calls || shares[i].total.instructions || shares[i].total.time) &&
		    is_shown(writer, shares[i].self, shares[i].total))
			functions = append(functions,
					   extend(name_json(profile, function, shares[i].calls),
						  costs_json(shares[i].self, shares[i].total)));
	}
	free(shares);
	put_item(writer, json_pack("{so, si, si, sI, sI, so}", "name", escape__json(thread->comm),
				   "pid", thread->pid, "tid", thread->tid, "instructions",
				   (json_int_t)root->total.instructions, "time_ns",
				   (json_int_t)root->total.time, "functions", functions));
}

/* The row of the function that has @index in the profile. */
static const struct function *row_of(const struct json_writer *writer, u32 index)
{
	return &writer->summed.rows.items[writer->summed.places[index].row].function;
}

static json_t *index_json(const struct json_writer *writer, u32 index)
{
	const struct summed_place *place = &writer->summed.places[index];

	if (function__lacks_name(row_of(writer, index)))
		return json_pack("{si si}", "function_index", writer->row_places[place->row],
				 "part_index", place->part);
	return json_pack("{si}", "function_index", writer->row_places[place->row]);
}

static json_t *line_costs_json(const struct profile *profile, const struct profile_line *line)
{
	return extend(json_pack("{sI}", "calls", (json_int_t)line->calls),
		      profile__has(profile, PROFILE_LINE_TOTALS) ?
			      costs_json(line->self, line->total) :
			      self_json(line->self));
}

static json_t *line_json(const struct json_writer *writer, const struct profile_line *line)
{
	const struct function *function = row_of(writer, line->function);

	return extend(json_pack("{so, si, so, so}", "file", string_or_null(line->file), "line",
				line->line, "function", escape__json(function->name), "object",
				escape__json(function__object(function))),
		      line_costs_json(writer->profile, line));
}

/* The first line of the function that has @index, or of a later one. */
static size_t first_line(const struct profile *profile, u32 index)
{
	size_t low = 0, high = profile->lines.len;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (profile->lines.items[middle].function < index)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Write the lines of a row. Those instructions of an "[unknown]" that have none are one item. */
static void put_lines(struct json_writer *writer, size_t index)
{
	const struct summed_row *row = &writer->summed.rows.items[index];
	const struct profile *profile = writer->profile;
	const struct cost most = row->function.total;
	struct profile_line sum = { .function = writer->summed.parts[row->first] };
	json_t *parts = NULL;

	for (u32 i = 0; i < row->count && is_row_shown(writer, index); i++) {
		u32 part = writer->summed.parts[row->first + i];

		for (size_t at = first_line(profile, part);
		     at < profile->lines.len && profile->lines.items[at].function == part; at++) {
			const struct profile_line *line = &profile->lines.items[at];

			if (line->file || row->count == 1) {
				if (is_shown(writer, line->self, line->total))
					put_item(writer, extend(line_json(writer, line),
								index_json(writer, part)));
				continue;
			}
			sum.calls += line->calls;
			cost__add(&sum.self, line->self);
			cost__add(&sum.total, line->total);
			parts = append(parts ?: json_array(), extend(line_costs_json(profile, line),
								     index_json(writer, part)));
			writer->err = parts ? writer->err : -ENOMEM;
		}
	}
	if (!parts)
		return;
	/* The parts' totals overlap where one calls another. */
	sum.total = (struct cost){ MIN(sum.total.instructions, most.instructions),
				   MIN(sum.total.time, most.time) };
	put_item(writer, extend(line_json(writer, &sum),
				json_pack("{si so}", "function_index", writer->row_places[index],
					  "parts", parts)));
}

static void put_node(struct json_writer *writer, size_t index)
{
	const struct profile *profile = writer->profile;
	const struct call_node *node = &profile->nodes.items[index];
	const struct profile_thread *thread = node->depth ? NULL :
							    &profile->threads.items[node->index];
	json_t *json;

	if (!is_shown(writer, node->self, node->total))
		return;
	writer->node_places[index] = writer->nr_items;
	json = thread ? json_pack("{so}", "name", escape__json(thread->comm)) :
			name_json(profile, row_of(writer, node->index), node->calls);
	json = extend(json, json_pack("{so}", "parent",
				      thread ? json_null() :
					       json_integer(writer->node_places[node->parent])));
	json = extend(json, costs_json(node->self, node->total));
	put_item(writer, extend(json, thread ? json_pack("{si si}", "pid", thread->pid, "tid",
							 thread->tid) :
					       index_json(writer, node->index)));
}

json_t *head_json(const struct profile *profile)
{
	json_t *json = totals_json(profile), *contents = json_array();

	for (size_t i = 0; i < NR_PROFILE_FLAGS; i++)
		if (profile__has(profile, BIT(i)))
			contents = append(contents, json_string(profile_flag_names[i]));
	if (profile__has(profile, PROFILE_STACKS))
		json = extend(json,
			      json_pack("{sb sI sb, sb sI sI}", "stacks_truncated",
					profile->truncated || profile->folded || profile->too_deep,
					"stacks_too_deep", (json_int_t)profile->too_deep,
					"tree_full", profile->truncated, "recursion_folded",
					profile->folded, "began_ns", (json_int_t)profile->began,
					"ended_ns", (json_int_t)profile->ended));
	if (profile->narrowed)
		json = extend(json,
			      json_pack("{so sI}", "narrowed", escape__json(profile->narrowed),
					"left_out_instructions", (json_int_t)profile->left_out));
	if (profile->percent_limit)
		json = extend(json, json_pack("{sf}", "percent_limit", profile->percent_limit));
	return extend(json, json_pack("{so}", "contents", contents));
}

int json__print(FILE *out, json_t *json)
{
	if (!json)
		return -ENOMEM;
	json_dumpf(json, out, JSON_INDENT(2));
	fputc('\n', out);
	json_decref(json);
	return 0;
}

int json__print_start(FILE *out, json_t *json)
{
	char *text = json_dumps(json, JSON_INDENT(2));

	json_decref(json);
	if (!text)
		return -ENOMEM;
	fwrite(text, 1, strlen(text) - strlen("\n}"), out);
	free(text);
	return 0;
}

int profile__write_json_totals(FILE *out, const struct profile *profile)
{
	return json__print(out, totals_json(profile));
}

/* One more member of the result. @put writes the items for each index below @count. */
static void print_list(struct json_writer *writer, const char *name, size_t count,
		       void (*put)(struct json_writer *writer, size_t index))
{
	fprintf(writer->out, ",\n  \"%s\": [", name);
	writer->nr_items = 0;
	for (size_t i = 0; i < count && !writer->err; i++)
		put(writer, i);
	fputs("\n  ]", writer->out);
}

int profile__write_json(FILE *out, const struct profile *profile)
{
	struct json_writer writer = { out, profile, .least = profile__least_shown(profile) };

	if (json__print_start(out, extend(head_json(profile), groups_json(profile))))
		return -ENOMEM;
	writer.row_places = calloc(profile->functions.len + 1, sizeof(u32));
	writer.node_places = calloc(profile->nodes.len + 1, sizeof(u32));
	writer.err = writer.row_places && writer.node_places ?
			     profile__sum_unnamed(profile, &writer.summed) :
			     -ENOMEM;
	print_list(&writer, "functions", writer.summed.rows.len, put_function);
	if (profile__has(profile, PROFILE_THREADS))
		print_list(&writer, "threads", profile->threads.len, put_thread);
	if (profile__has(profile, PROFILE_LINES))
		print_list(&writer, "lines", writer.summed.rows.len, put_lines);
	if (profile->flags & (PROFILE_TREE | PROFILE_THREADS))
		print_list(&writer, "tree", profile->nodes.len, put_node);
	fputs("\n}\n", out);
	summed_functions__free(&writer.summed);
	free(writer.row_places);
	free(writer.node_places);
	return writer.err;
}

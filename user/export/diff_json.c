// SPDX-License-Identifier: GPL-2.0
/* "functions" has every function. The other lists have only what has changed. */
#include "export/diff.h"
#include "profile/groups.h"
#include "profile/json_parts.h"

struct writer {
	FILE *out;
	const struct diff *diff;
	const struct profile *new;
	struct change total;
	struct summed_functions summed[NR_SIDES];
	int err;
};

static json_t *change_json(const struct writer *writer, const struct change *change,
			   const char *count)
{
	const struct cost old = change->self[OLD], new = change->self[NEW];
	json_t *json = json_pack("{sI sI}", "instructions",
				 (json_int_t)(new.instructions - old.instructions), count,
				 (json_int_t)(change->calls[NEW] - change->calls[OLD]));

	if (!profile__has(writer->new, PROFILE_BY_TIME))
		return json;
	return extend(json, json_pack("{sI}", "time_ns", (json_int_t)(new.time - old.time)));
}

static json_t *counts_json(const struct writer *writer, const struct change *change, enum side side,
			   const char *count)
{
	json_t *json = json_pack("{sI sI}", count, (json_int_t)change->calls[side],
				 "self_instructions", (json_int_t)change->self[side].instructions);

	if (!profile__has(writer->new, PROFILE_BY_TIME))
		return json;
	return extend(json, json_pack("{sI}", "self_time_ns", (json_int_t)change->self[side].time));
}

/* The old side's row for @row of the new side. */
static u32 old_row(const struct writer *writer, u32 row)
{
	const struct summed_functions *new = &writer->summed[NEW];

	return writer->summed[OLD].places[new->parts[new->rows.items[row].first]].row;
}

static json_t *name_json(const struct writer *writer, const char *member, u32 row)
{
	const struct function *function = &writer->summed[NEW].rows.items[row].function;

	return json_pack("{s:o, s:o}", member, escape__json(function->name), "object",
			 escape__json(function__object(function)));
}

static json_t *stack_json(const struct profile *profile, const struct call_node *node)
{
	if (!node->depth)
		return json_array();
	return append(stack_json(profile, &profile->nodes.items[node->parent]),
		      escape__json(profile__node_name(profile, node)));
}

/* What the row is about. */
static json_t *subject_json(const struct writer *writer, unsigned int flag,
			    const struct change *change)
{
	const struct profile *new = writer->new;
	const struct profile_line *line;

	if (flag == PROFILE_FUNCTIONS)
		return name_json(writer, "name", change->index);
	if (flag == PROFILE_TREE)
		return json_pack("{so}", "stack",
				 stack_json(new, &new->nodes.items[change->index]));
	if (flag != PROFILE_LINES)
		return json_pack("{so}", "name", escape__json(change->name));
	line = &new->lines.items[change->index];
	return extend(name_json(writer, "function", writer->summed[NEW].places[line->function].row),
		      json_pack("{so si}", "file", string_or_null(line->file), "line",
				line->line ?:
					writer->diff->sides[OLD].lines.items[change->index].line));
}

static json_t *side_json(const struct writer *writer, unsigned int flag,
			 const struct change *change, enum side side)
{
	const struct profile *profile = &writer->diff->sides[side];
	json_t *json;

	if (flag == PROFILE_FUNCTIONS)
		return row_json(profile, &writer->summed[side],
				side == NEW ? change->index : old_row(writer, change->index));
	json = counts_json(writer, change, side, flag & PROFILE_TASKS ? "processes" : "calls");
	if (flag == PROFILE_LINES)
		json = extend(json,
			      json_pack("{si}", "line", profile->lines.items[change->index].line));
	return json;
}

/* The rows are those of a profile's JSON, in which code without names is summed. */
static int list_rows(const struct writer *writer, struct changes *changes)
{
	struct changes functions = {};
	int err = diff__list(writer->diff, PROFILE_FUNCTIONS, &functions);

	for (u32 i = 0; !err && i < writer->summed[NEW].rows.len; i++)
		err = vec_add(changes, (struct change){ .index = i });
	for (size_t i = 0; !err && i < functions.len; i++) {
		const struct change *part = &functions.items[i];
		struct change *row = &changes->items[writer->summed[NEW].places[part->index].row];

		for_each_side(side) {
			row->calls[side] += part->calls[side];
			cost__add(&row->self[side], part->self[side]);
		}
	}
	vec_free(&functions);
	diff__sort(writer->diff, changes);
	return err;
}

/* The lists may be large, so each item is written as it is made. */
static void print_list(struct writer *writer, unsigned int flag, const char *name)
{
	const char *count = flag & PROFILE_TASKS ? "processes" : "calls", *separator = "";
	struct changes changes = {};

	if (writer->err || !profile__has(writer->new, flag))
		return;
	writer->err = flag == PROFILE_FUNCTIONS ? list_rows(writer, &changes) :
						  diff__list(writer->diff, flag, &changes);
	fprintf(writer->out, ",\n  \"%s\": [", name);
	for (const struct change *change = changes.items;
	     !writer->err && change && change < changes.items + changes.len; change++) {
		json_t *json;

		if (!diff__is_large(writer->diff, &writer->total, change) ||
		    (flag != PROFILE_FUNCTIONS && change__is_none(change)))
			continue;
		json = extend(subject_json(writer, flag, change),
			      json_pack("{ss s:o, s:o, s:o}", "status", change__status(change),
					"change", change_json(writer, change, count), "old",
					side_json(writer, flag, change, OLD), "new",
					side_json(writer, flag, change, NEW)));
		writer->err = json ? 0 : -ENOMEM;
		fprintf(writer->out, "%s\n    ", separator);
		json_dumpf(json, writer->out, 0);
		json_decref(json);
		separator = ",";
	}
	fputs("\n  ]", writer->out);
	vec_free(&changes);
}

static json_t *input_json(const struct profile *profile, const char *name)
{
	return extend(json_pack("{so}", "input", escape__json(name)), head_json(profile));
}

int diff__print_json(FILE *out, const struct diff *diff, const char *const names[NR_SIDES])
{
	const struct profile *old = &diff->sides[OLD], *new = &diff->sides[NEW];
	struct writer writer = { out, diff, new, .total = diff__total(diff) };
	json_t *json = json_pack("{sb s:o, s:o, s:o}", "exact",
				 profile__is_exact(old) && profile__is_exact(new), "change",
				 change_json(&writer, &writer.total, "calls"), "old",
				 input_json(old, names[OLD]), "new", input_json(new, names[NEW]));

	writer.err = json__print_start(out, json);
	for_each_side(side)
		writer.err = writer.err ?:
				     profile__sum_unnamed(&diff->sides[side], &writer.summed[side]);
	print_list(&writer, PROFILE_FUNCTIONS, "functions");
	print_list(&writer, PROFILE_LINES, "lines");
	print_list(&writer, PROFILE_TREE, "stacks");
	for (const struct grouping *grouping = groupings; grouping->flag; grouping++)
		print_list(&writer, grouping->flag, grouping->plural);
	fputs("\n}\n", out);
	for_each_side(side)
		summed_functions__free(&writer.summed[side]);
	return writer.err;
}

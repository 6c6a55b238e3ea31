// SPDX-License-Identifier: GPL-2.0
/* A report for programs. */
#include <string.h>
#include "export/escape.h"
#include "export/report.h"

/* Append @item, or free @array and return NULL if either could not be made. */
static json_t *append(json_t *array, json_t *item)
{
	if (!json_array_append_new(array, item))
		return array;
	json_decref(array);
	return NULL;
}

static json_t *problem_json(const char *kind, const struct object *object, u64 count,
			    const char *message)
{
	return json_pack("{ss so sI so}", "kind", kind, "object",
			 object ? escape__json(object__name(object)) : json_null(), "count",
			 (json_int_t)count, "message", escape__json(message));
}

static json_t *problems_json(const struct totals *totals)
{
	const struct omissions *omissions = &totals->status.omissions;
	const char *doubt = totals->status.doubt.message;
	json_t *problems = json_array();
	struct rtit_error text;

	vec_for_each(problem, &totals->problems)
		problems = append(problems, problem_json(flow_error__name(problem->error),
							 problem->object, problem->count,
							 totals__explain(totals, problem).message));
	for (size_t i = 0; omissions__explain(omissions, i, &text); i++)
		problems = append(problems,
				  problem_json("untraced_process", NULL,
					       i < MAX_NAMED_OMISSIONS ? 1 : omissions->count - i,
					       text.message));
	return *doubt ? append(problems, problem_json("capture", NULL, 1, doubt)) : problems;
}

static json_t *totals_json_of(const struct report *report)
{
	const struct totals *totals = &report->totals;

#define COUNT(field) #field, (json_int_t)totals->field
	return json_pack("{sb sI sI sI sI sI sI sI sI sI sI sf sb so}", "exact",
			 report__is_exact(report), COUNT(instructions), COUNT(branches),
			 COUNT(calls), COUNT(returns), COUNT(errors), COUNT(overflows), COUNT(gaps),
			 COUNT(trace_bytes), COUNT(skipped_bytes), "held_ns",
			 (json_int_t)totals->status.held_time, "coverage",
			 source_status__coverage(&totals->status), "partial", totals->partial,
			 "problems", problems_json(totals));
}

/* Add the members of @more to @object, or free that and return NULL. */
static json_t *extend(json_t *object, json_t *more)
{
	if (!json_object_update_new(object, more))
		return object;
	json_decref(object);
	return NULL;
}

static json_t *costs_json(struct cost self, struct cost total)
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

static json_t *name_json(const struct report *report, u32 index, u64 calls)
{
	const struct function *function = &report->functions.items[index];
	json_t *json = json_pack("{so so sI}", "name", escape__json(function->name), "object",
				 escape__json(function__object(function)), "calls",
				 (json_int_t)calls);

	if (report->options.inlined)
		json = extend(json, json_pack("{sb}", "inlined", function->inlined));
	return json;
}

static json_t *function_json(const struct report *report, size_t index)
{
	const struct function *function = &report->functions.items[index];
	struct cost self = { function->self_instructions, function->self_time };
	struct cost total = { function->total_instructions, function->total_time };
	json_t *json = extend(name_json(report, index, function->calls),
			      report->options.stacks ? costs_json(self, total) :
						       json_pack("{sI}", "self_instructions",
								 (json_int_t)self.instructions));

	if (report->options.durations)
		json = extend(json,
			      json_pack("{so}", "durations", durations_json(&function->durations)));
	return json;
}

static json_t *thread_json(const struct report *report, size_t index)
{
	const struct report_thread *thread = &report->threads.items[index];
	const struct call_node *root = &report->nodes.items[thread->node];
	struct share *shares = report__shares(report, thread->node, root->end);
	json_t *functions = shares ? json_array() : NULL;

	for (size_t i = 0; functions && i < report->functions.len; i++)
		if (shares[i].calls || shares[i].total.instructions || shares[i].total.time)
			functions = append(functions,
					   extend(name_json(report, i, shares[i].calls),
						  costs_json(shares[i].self, shares[i].total)));
	free(shares);
	return json_pack("{so, si, si, sI, sI, so}", "name", escape__json(thread->comm), "pid",
			 thread->pid, "tid", thread->tid, "instructions",
			 (json_int_t)root->total.instructions, "time_ns",
			 (json_int_t)root->total.time, "functions", functions);
}

static json_t *line_json(const struct report *report, size_t index)
{
	const struct report_line *line = &report->lines.items[index];
	const struct function *function = &report->functions.items[line->function];

	return extend(json_pack("{so, si, so, so, sI}", "file",
				line->file ? escape__json(line->file) : json_null(), "line",
				line->line, "function", escape__json(function->name), "object",
				escape__json(function__object(function)), "calls",
				(json_int_t)line->calls),
		      report->options.line_totals ? costs_json(line->self, line->total) :
						    json_pack("{sI}", "self_instructions",
							      (json_int_t)line->self.instructions));
}

static json_t *node_json(const struct report *report, size_t index)
{
	const struct call_node *node = &report->nodes.items[index];
	json_t *json = node->depth ?
			       name_json(report, node->index, node->calls) :
			       json_pack("{so}", "name", escape__json(report__name(report, node)));

	json = extend(json, json_pack("{so}", "parent",
				      node->depth ? json_integer(node->parent) : json_null()));
	return extend(json, costs_json(node->self, node->total));
}

static int print(FILE *out, json_t *json)
{
	if (!json)
		return -ENOMEM;
	json_dumpf(json, out, JSON_INDENT(2));
	fputc('\n', out);
	json_decref(json);
	return 0;
}

int json__totals(FILE *out, const struct report *report)
{
	return print(out, totals_json_of(report));
}

/* One more member of the result. It may be large, so each item is written as it is made. */
static int print_list(FILE *out, const struct report *report, const char *name, size_t count,
		      json_t *(*item_json)(const struct report *report, size_t index))
{
	fprintf(out, ",\n  \"%s\": [", name);
	for (size_t i = 0; i < count; i++) {
		json_t *item = item_json(report, i);

		if (!item)
			return -ENOMEM;
		fputs(i ? ",\n    " : "\n    ", out);
		json_dumpf(item, out, 0);
		json_decref(item);
	}
	fputs("\n  ]", out);
	return 0;
}

int json__functions(FILE *out, const struct report *report)
{
	const struct profile_options *options = &report->options;
	json_t *json = totals_json_of(report);
	char *head;
	int err;

	if (options->stacks)
		json = extend(json,
			      json_pack("{sb}", "stacks_truncated",
					report->truncated || report->folded || report->too_deep));
	head = json_dumps(json, JSON_INDENT(2));
	json_decref(json);
	if (!head)
		return -ENOMEM;
	fwrite(head, 1, strlen(head) - strlen("\n}"), out);
	free(head);

	err = print_list(out, report, "functions", report->functions.len, function_json);
	if (!err && options->per_thread)
		err = print_list(out, report, "threads", report->threads.len, thread_json);
	if (!err && options->lines)
		err = print_list(out, report, "lines", report->lines.len, line_json);
	if (!err && options->tree)
		err = print_list(out, report, "tree", report->nodes.len, node_json);
	fputs("\n}\n", out);
	return err;
}

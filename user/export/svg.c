// SPDX-License-Identifier: GPL-2.0
/*
 * A flame graph in one file. Each frame is an <svg> of its own, which clips its name, so the
 * picture is whole without its script. The script reads names only as text.
 */
#include <string.h>
#include "export/diff.h"
#include "util/escape.h"
#include "util/map.h"

#define ROW_HEIGHT  17
#define HEAD_HEIGHT 58
#define FOOT_HEIGHT 28
/* Narrower frames are left out, which bounds the size of the file. */
#define MIN_PERCENT 0.01

static const char style[] = "text { font: 12px Verdana, sans-serif; pointer-events: none }\n"
			    "#frames svg { cursor: pointer }\n"
			    "#frames rect { stroke: #fff; stroke-width: .5 }\n"
			    "#frames svg:hover rect { stroke: #000; stroke-width: 2 }\n"
			    "#frames .caller { opacity: .5 }\n"
			    "#frames .hidden, #frames .narrow text { display: none }\n"
			    "#frames .match rect { fill: #e070f0 }\n"
			    "#reset { cursor: pointer; pointer-events: all; fill: #05c }\n"
			    ".warning { fill: #b00 }\n";

static const char script[] =
	"const byId = id => document.getElementById(id);\n"
	"const frames = [...byId('frames').children].map(node => ({\n"
	"  node, name: node.lastChild.textContent, y: +node.getAttribute('y'),\n"
	"  x: parseFloat(node.getAttribute('x')), width: parseFloat(node.getAttribute('width')),\n"
	"}));\n"
	"const holds = (outer, inner) => Math.abs(inner.x + inner.width / 2 - outer.x -\n"
	"  outer.width / 2) < outer.width / 2;\n"
	"function zoom(to) {\n"
	"  for (const frame of frames) {\n"
	"    const caller = frame.y > to.y, style = frame.node.classList;\n"
	"    const width = caller ? 100 : 100 * frame.width / to.width;\n"
	"    style.toggle('caller', caller);\n"
	"    style.toggle('hidden', !(caller ? holds(frame, to) : holds(to, frame)));\n"
	"    style.toggle('narrow', width < 1.5);\n"
	"    frame.node.setAttribute('x', (caller ? 0 : 100 * (frame.x - to.x) / to.width) + '%');\n"
	"    frame.node.setAttribute('width', width + '%');\n"
	"  }\n"
	"  byId('reset').style.display = to == frames[0] ? 'none' : '';\n"
	"}\n"
	"function search(text) {\n"
	"  let pattern = /$./, sum = 0, outer = null;\n"
	"  try { pattern = new RegExp(text); } catch { /* it may still be part of a name */ }\n"
	"  for (const frame of frames) {\n"
	"    const match = text != '' && (frame.name.includes(text) || pattern.test(frame.name));\n"
	"    frame.node.classList.toggle('match', match);\n"
	"    if (match && !(outer && holds(outer, frame))) {\n"
	"      outer = frame;\n"
	"      sum += frame.width;\n"
	"    }\n"
	"  }\n"
	"  byId('matched').textContent = text ? `${sum.toFixed(2)}% matched` : '';\n"
	"}\n"
	"for (const frame of frames) {\n"
	"  frame.node.onclick = () => zoom(frame);\n"
	"  frame.node.onmouseover = () =>\n"
	"    byId('details').textContent = frame.node.firstChild.textContent;\n"
	"}\n"
	"byId('reset').onclick = () => zoom(frames[0]);\n"
	"byId('search').oninput = event => search(event.target.value);\n"
	"onkeydown = event => event.key == 'Escape' && zoom(frames[0]);\n";

struct graph {
	FILE *out;
	const struct profile *profile;
	const struct profile *old; /* in a differential graph: it has the same nodes; or NULL */
	char **labels;
	u64 *widths; /* of each node */
	u64 whole_width;
	u64 largest_change; /* of any node by itself */
	struct cost whole;
	double least; /* percentage that is drawn */
	unsigned int base; /* the y of the frame that holds all */
};

/* @text is UTF-8 without controls. XML also forbids U+FFFE and U+FFFF. */
static void print_xml(FILE *out, const char *text)
{
	for (; *text; text++) {
		if (!strncmp(text, "\xef\xbf\xbe", 3) || !strncmp(text, "\xef\xbf\xbf", 3)) {
			fprintf(out, "\\xef\\xbf\\x%02x", (u8)text[2]);
			text += 2;
		} else if (strchr("<>&\"'", *text)) {
			fprintf(out, "&#%d;", *text);
		} else {
			fputc(*text, out);
		}
	}
}

static double percent(const struct graph *graph, u64 weight)
{
	return 100.0 * weight / MAX(graph->whole_width, 1);
}

static u64 width_of(const struct graph *graph, const struct call_node *node)
{
	return graph->widths[node - graph->profile->nodes.items];
}

static bool is_drawn(const struct graph *graph, const struct call_node *node)
{
	return percent(graph, width_of(graph, node)) >= graph->least;
}

static const struct call_node *old_node(const struct graph *graph, const struct call_node *node)
{
	return &graph->old->nodes.items[node - graph->profile->nodes.items];
}

/* Red where the function itself does more than before, and blue where it does less. */
static void print_colour_of_change(const struct graph *graph, const struct call_node *node)
{
	u64 old = node ? profile__weight(graph->old, old_node(graph, node)->self) : 0;
	u64 new = node ? profile__weight(graph->profile, node->self) : 0;

	if (old == new)
		fputs("#e4e4e4", graph->out);
	else
		fprintf(graph->out, "hsl(%u,90%%,%.0f%%)", new > old ? 0 : 220,
			90 - 32.0 * distance(old, new) / graph->largest_change);
}

static void print_change(const struct graph *graph, const struct call_node *node)
{
	const struct call_node *old = old_node(graph, node);
	u64 before = profile__weight(graph->old, old->total);
	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a diff always has a root node */
	u64 after = profile__weight(graph->profile, node->total);
	bool by_time = profile__has(graph->profile, PROFILE_BY_TIME);
	struct short_text (*number)(u64 value) = by_time ? text__duration : text__number;
	struct short_text (*change)(u64 old, u64 new) = by_time ? text__change_of_time :
								  text__change;

	fprintf(graph->out, " (%s%s, %s: from %s to %s; %s in itself; %s calls)",
		change(before, after).text, by_time ? "" : " instructions",
		text__change_in_percent(before, after).text, number(before).text,
		number(after).text,
		change(profile__weight(graph->old, old->self),
		       profile__weight(graph->profile, node->self))
			.text,
		text__change(old->calls, node->calls).text);
}

/* Warm for user code, blue for the kernel, green if inlined, and grey for what is no code. */
static void print_colour(FILE *out, const struct function *function)
{
	u32 hash = 0, hue;

	if (!function || !function->object) {
		fputs("#ccc", out);
		return;
	}
	for (const char *at = function->name; *at; at++)
		hash = hash_u64(hash + (u8)*at);
	hue = 8 + hash % 44;
	if (function->inlined)
		hue = 100 + hue / 2;
	else if (!strncmp(function__object(function), "[kernel", strlen("[kernel")))
		hue = 190 + hue / 2;
	fprintf(out, "hsl(%u,85%%,%u%%)", hue, 62 + hash / 64 % 12);
}

static void print_counts(const struct graph *graph, const struct call_node *node, double width)
{
	struct cost total = node ? node->total : graph->whole;
	FILE *out = graph->out;

	if (node && !node->depth && profile__has(graph->profile, PROFILE_THREADS))
		fprintf(out, " %d", graph->profile->threads.items[node->index].tid);
	fprintf(out, " (%.2f%%, %s instructions", width, text__number(total.instructions).text);
	if (graph->whole.time)
		fprintf(out, ", %s", text__duration(total.time).text);
	if (node && node->calls)
		fprintf(out, ", %s call%s", text__number(node->calls).text,
			node->calls == 1 ? "" : "s");
	fputc(')', out);
}

/* @node is NULL for the frame that holds all. */
static void print_frame(const struct graph *graph, const struct call_node *node, u64 start)
{
	const struct profile *profile = graph->profile;
	const char *label = node ? label_of(graph->labels, profile, node) : "all";
	double width = node ? percent(graph, width_of(graph, node)) : 100;
	FILE *out = graph->out;

	fprintf(out, "<svg x=\"%.5f%%\" y=\"%u\" width=\"%.5f%%\" height=\"%u\"%s><title>",
		percent(graph, start), graph->base - (node ? node->depth + 1 : 0) * ROW_HEIGHT,
		width, ROW_HEIGHT, width < 1.5 ? " class=\"narrow\"" : "");
	print_xml(out, label);
	if (graph->old)
		print_change(graph, node ?: profile->nodes.items);
	else
		print_counts(graph, node, width);
	fputs("</title><rect width=\"100%\" height=\"16\" fill=\"", out);
	if (graph->old)
		print_colour_of_change(graph, node);
	else
		print_colour(out,
			     node && node->depth ? &profile->functions.items[node->index] : NULL);
	fputs("\"/><text x=\"3\" y=\"12\">", out);
	print_xml(out, label);
	fputs("</text></svg>\n", out);
}

static void print_siblings(const struct graph *graph, u32 first, u32 end, u64 start)
{
	const struct call_node *nodes = graph->profile->nodes.items;

	for (u32 i = first; i < end; i = nodes[i].end) {
		if (is_drawn(graph, &nodes[i])) {
			print_frame(graph, &nodes[i], start);
			print_siblings(graph, i + 1, nodes[i].end, start);
		}
		start += graph->widths[i];
	}
}

static void print_head(const struct graph *graph, char *notes)
{
	FILE *out = graph->out;
	unsigned int y = HEAD_HEIGHT;
	char *line;

	fprintf(out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"100%%\" height=\"%u\">\n"
		"<style>\n%s</style>\n"
		"<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
		"<text x=\"50%%\" y=\"22\" text-anchor=\"middle\" style=\"font-size: 16px\">Flame graph, by %s%s</text>\n"
		"<text id=\"reset\" x=\"8\" y=\"22\" style=\"display: none\">Reset zoom</text>\n"
		"<foreignObject x=\"80%%\" y=\"6\" width=\"19.5%%\" height=\"26\">"
		"<input xmlns=\"http://www.w3.org/1999/xhtml\" id=\"search\" placeholder=\"Search\" style=\"box-sizing: border-box; width: 100%%\"/>"
		"</foreignObject>\n"
		"<text id=\"matched\" x=\"99.5%%\" y=\"44\" text-anchor=\"end\"/>\n"
		"<text id=\"details\" x=\"8\" y=\"%u\">Click a frame to zoom. Frames below %g%% are left out.</text>\n",
		graph->base + ROW_HEIGHT + FOOT_HEIGHT, style,
		profile__has(graph->profile, PROFILE_BY_TIME) ? "time" : "instructions",
		graph->old ? ": red has grown, and blue has shrunk" : "",
		graph->base + 2 * ROW_HEIGHT, graph->least);
	for (; (line = strsep(&notes, "\n")) && *line; y += ROW_HEIGHT) {
		fprintf(out, "<text%s x=\"8\" y=\"%u\">",
			strncmp(line, "warning", strlen("warning")) ? "" : " class=\"warning\"", y);
		print_xml(out, line);
		fputs("</text>\n", out);
	}
}

/* In a differential graph, what has shrunk or gone keeps its old width, so that it can be seen. */
static void measure(struct graph *graph)
{
	const struct profile *profile = graph->profile;

	for (size_t i = profile->nodes.len; i--;) {
		const struct call_node *node = &profile->nodes.items[i];
		u64 new = profile__weight(profile, node->self);
		u64 old = graph->old ? profile__weight(profile, old_node(graph, node)->self) : new;

		graph->largest_change = MAX(graph->largest_change, distance(old, new));
		graph->widths[i] += MAX(old, new);
		*(node->depth ? &graph->widths[node->parent] :
				&graph->whole_width) += graph->widths[i];
		if (!node->depth)
			cost__add(&graph->whole, node->total);
	}
}

/* @notes are lines to put above the frames, or NULL on ENOMEM. This frees them. */
static int print_graph(FILE *out, const struct profile *profile, const struct profile *old,
		       char *notes)
{
	struct graph graph = { out,
			       profile,
			       old,
			       text__labels(profile),
			       calloc(profile->nodes.len + 1, sizeof(u64)),
			       .least = MAX(profile->percent_limit, MIN_PERCENT) };
	int err = notes && graph.labels && graph.widths ? 0 : -ENOMEM;
	unsigned int rows = 0;

	if (err)
		goto out;
	measure(&graph);
	vec_for_each(node, &profile->nodes)
		if (is_drawn(&graph, node))
			rows = MAX(rows, node->depth + 1);
	for (const char *at = notes; *at; at++)
		rows += *at == '\n';
	graph.base = HEAD_HEIGHT + rows * ROW_HEIGHT;

	print_head(&graph, notes);
	fputs("<svg id=\"frames\" x=\"0.5%\" width=\"99%\">\n", out);
	print_frame(&graph, NULL, 0);
	print_siblings(&graph, 0, profile->nodes.len, 0);
	fprintf(out, "</svg>\n<script><![CDATA[\n%s]]></script>\n</svg>\n", script);
out:
	free(notes);
	free(graph.widths);
	text__free_labels(graph.labels);
	return err;
}

/* @diff and @names are NULL for a graph of one profile. */
static char *make_notes(const struct profile *profile, const struct diff *diff,
			const char *const *names)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return NULL;
	text__narrowing(out, "", profile);
	if (diff) {
		fputs("from ", out);
		escape__print(out, names[OLD], 0);
		fputs(" to ", out);
		escape__print(out, names[NEW], 0);
		fputc('\n', out);
		diff__warnings(out, "warning: ", diff);
	} else {
		text__warnings(out, "warning: ", profile);
	}
	fclose(out);
	return text;
}

int svg__print(FILE *out, const struct profile *profile)
{
	return print_graph(out, profile, NULL, make_notes(profile, NULL, NULL));
}

int diff__print_svg(FILE *out, const struct diff *diff, const char *const names[NR_SIDES])
{
	const struct profile *new = &diff->sides[NEW];

	return print_graph(out, new, &diff->sides[OLD], make_notes(new, diff, names));
}

// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include "export/annotation.h"
#include "profile/json_parts.h"

struct writer {
	const struct annotation *annotation;
	const struct profile *profile;
	const struct listing *listing;
};

static json_t *address_json(u64 address)
{
	return json_sprintf("0x%" PRIx64, address);
}

static json_t *with_cycles(const struct writer *writer, json_t *json, u64 cycles)
{
	if (!writer->annotation->has_cycles)
		return json;
	return extend(json, json_pack("{sI}", "cycles", (json_int_t)cycles));
}

static json_t *targets_json(const struct writer *writer, const struct listed_insn *insn)
{
	json_t *targets = json_array();

	for (size_t i = 0; i < insn->nr_jumps; i++) {
		const struct profile_jump *jump = &insn->jumps[i];
		const struct function *to =
			&writer->annotation->profile.functions.items[jump->to_function];

		targets = append(targets,
				 json_pack("{s:o, s:o, s:o sI}", "function", escape__json(to->name),
					   "object", escape__json(function__object(to)), "address",
					   address_json(jump->to), "count",
					   (json_int_t)jump->count));
	}
	return targets;
}

static json_t *insn_json(const struct writer *writer, const struct listed_insn *insn)
{
	const struct profile_insn *counts = &insn->counts;
	json_t *json = json_pack("{s:o, s:o, s:o si sI}", "address", address_json(counts->address),
				 "text", string_or_null(insn->text), "file",
				 string_or_null(counts->file), "line", counts->line, "count",
				 (json_int_t)counts->count);

	if (counts->conditional)
		json = extend(json, json_pack("{sI}", "taken", (json_int_t)counts->taken));
	if (insn->indirect)
		json = extend(json, json_pack("{so}", "targets", targets_json(writer, insn)));
	return with_cycles(writer, json, counts->cycles);
}

static json_t *line_json(const struct writer *writer, const struct listed_line *line)
{
	json_t *json = json_pack("{so si sI sI}", "file", escape__json(line->file), "line",
				 line->line, "count", (json_int_t)line->count, "self_instructions",
				 (json_int_t)line->instructions);

	return with_cycles(writer, json, line->cycles);
}

static json_t *listing_json(const struct writer *writer)
{
	const struct listing *listing = writer->listing;
	json_t *json = function_json(&writer->annotation->profile, listing->function, true);
	json_t *lines = json_array(), *insns = json_array();

	vec_for_each(line, &listing->lines)
		if (listing__shows(listing, writer->profile, line->instructions))
			lines = append(lines, line_json(writer, line));
	vec_for_each(insn, &listing->insns)
		if (listing__shows(listing, writer->profile, insn->counts.count))
			insns = append(insns, insn_json(writer, insn));
	return extend(with_cycles(writer, json, listing->cycles),
		      json_pack("{s:o, s:o}", "lines", lines, "code", insns));
}

int annotation__print_json(FILE *out, const struct annotation *annotation,
			   const struct profile *profile)
{
	struct writer writer = { annotation, profile, NULL };
	json_t *json = extend(head_json(profile), groups_json(profile)), *functions = json_array();

	vec_for_each(listing, &annotation->listings) {
		writer.listing = listing;
		functions = append(functions, listing_json(&writer));
	}
	return json__print(out, extend(json, json_pack("{so}", "functions", functions)));
}

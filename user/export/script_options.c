// SPDX-License-Identifier: GPL-2.0
/* Which samples rtit script prints, and which of their fields. */
#include <ctype.h>
#include <string.h>
#include "export/script.h"
#include "util/parse.h"

#define SEPARATORS "," WHITE_SPACE

/* In the order of enum script_field. */
static const char field_names[] = "comm,pid,tid,cpu,time,period,event,flags,synth,ip,addr,sym,"
				  "symoff,dso,srcline,brstack,brstacksym,insnlen,insn,disasm,ipc";

/* The next word of *@text, whose length is returned: 0 at the end. */
static size_t next_word(const char **text, size_t previous)
{
	*text += previous;
	*text += strspn(*text, SEPARATORS);
	return strcspn(*text, SEPARATORS);
}

static unsigned int find_field(const char *word, size_t len)
{
	const char *name = field_names;
	unsigned int field = 1;

	for (size_t size = 0; (size = next_word(&name, size)); field <<= 1)
		if (size == len && !strncasecmp(name, word, len))
			return field;
	return 0;
}

int script_options__fields(struct script_options *options, const char *text,
			   struct rtit_error *error)
{
	bool plain = false, relative = false;

	for (size_t len = 0; (len = next_word(&text, len));) {
		bool sign = *text == '+' || *text == '-';
		unsigned int field = find_field(text + sign, len - sign);

		if (!field)
			return error__set(error, EINVAL, "'%.*s' is not one of %s", (int)len, text,
					  field_names);
		if (!sign && !plain) {
			options->added = 0;
			options->removed = ~0U;
		}
		plain |= !sign;
		relative |= sign;
		options->added = *text == '-' ? options->added & ~field : options->added | field;
		options->removed |= *text == '-' ? field : 0;
	}
	if (plain == relative)
		return error__set(
			error, EINVAL,
			"name the fields, as in ip,sym, or else changes to them, as in +flags,-dso");
	return 0;
}

bool script_options__admit(const struct script_options *options, const struct task *task, s32 cpu,
			   u64 time, u64 began)
{
	bool in_time = !options->times.len;

	vec_for_each(range, &options->times)
		in_time |= (began || !range->from.relative) &&
			   time >= time_bound__resolve(range->from, began) &&
			   time <= time_bound__resolve(range->to, began);
	return in_time && id_list__admits(&options->pids, task->pid) &&
	       id_list__admits(&options->tids, task->tid) && id_list__admits(&options->cpus, cpu);
}

void script_options__free(struct script_options *options)
{
	vec_free(&options->pids.ids);
	vec_free(&options->tids.ids);
	vec_free(&options->cpus.ids);
	vec_free(&options->times);
}

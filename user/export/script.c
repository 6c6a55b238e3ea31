// SPDX-License-Identifier: GPL-2.0
/* The layout of perf script's lines. */
#include "export/script.h"
#include "export/script_event.h"
#include "export/script_place.h"

#define HEAD_SIZE  512
#define USUAL_SIZE 80
#define COMM_SIZE  16

#define DEFAULT_FIELDS                                                                             \
	(FIELD_COMM | FIELD_TID | FIELD_CPU | FIELD_TIME | FIELD_PERIOD | FIELD_EVENT | FIELD_IP | \
	 FIELD_SYNTH | FIELD_SYM | FIELD_SYMOFF | FIELD_DSO)

/* The start of a line, which changes seldom and is kept as text. */
struct head {
	struct task task;
	char comm[COMM_SIZE];
	s32 cpu;
	bool chained;
	bool admitted;
	u64 time;
	size_t untimed_len; /* 0 if there is no text */
	size_t len;
	size_t usual_len; /* with the script's @usual after it; 0 if that does not serve */
	char text[2 * HEAD_SIZE];
};

struct label {
	size_t len;
	char text[HEAD_SIZE];
};

struct script {
	struct itrace_reader reader;
	const struct script_options *options;
	struct source *source;
	unsigned int fields; /* 0 until the first sample, since a pipe says late what it holds */
	bool arrow; /* a branch shows its target */
	int name_width;
	struct head head;
	struct label labels[ITRACE_EVENT];
	struct label usual; /* between the time and the address of a branch, or empty */
	struct places places;
	struct text_buffer buffer;
	struct text_buffer scratch;
};

static void set_up(struct script *script)
{
	const struct trace_config *config = source__config(script->source);
	const struct script_options *options = script->options;
	const struct itrace_options *itrace = &options->itrace;
	static const char *const names[] = { "branches", "instructions" };
	const bool shown[] = { itrace->branches, itrace->instructions };
	unsigned int defaults = DEFAULT_FIELDS & ~(config->tsc ? 0 : FIELD_TIME);
	size_t width = config->name_width;

	script->fields = (defaults & ~options->removed) | options->added;
	script->places.fields = script->fields;
	script->arrow = (script->fields & FIELD_ADDR) ||
			!((options->added | options->removed) & ~FIELD_FLAGS);
	width = MAX(width, itrace->transactions ? strlen(script__event_name(EVENT_TSX)) : 0);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		width = MAX(width, shown[i] ? strlen(names[i]) + strlen(config->modifiers) : 0);
	script->name_width = width;
	for (size_t i = 0; i < ARRAY_SIZE(names) && (script->fields & FIELD_EVENT); i++)
		script->labels[i].len = sprintf(script->labels[i].text, "%*s%s: ",
						MAX((int)(width - strlen(config->modifiers)), 0),
						names[i], config->modifiers);
	if (script->arrow && (script->fields & FIELD_IP) &&
	    !(script->fields & ~(DEFAULT_FIELDS | FIELD_PID | FIELD_ADDR)))
		script->usual.len = snprintf(script->usual.text, HEAD_SIZE, "%s%.400s ",
					     script->fields & FIELD_PERIOD ? "         1 " : "",
					     script->labels[ITRACE_BRANCH].text);
}

static void name_task(struct script *script, const struct task *task, s32 cpu, bool chained)
{
	struct text_buffer *text = &script->scratch;
	unsigned int fields = script->fields;
	struct head *head = &script->head;

	head->task = *task;
	snprintf(head->comm, sizeof(head->comm), "%s", task->comm);
	head->cpu = cpu;
	head->chained = chained;
	text->len = 0;
	if (fields & FIELD_COMM) {
		script__print_text(text, head->comm, chained ? 0 : COMM_SIZE);
		text_buffer__puts(text, " ");
	}
	if ((fields & FIELD_PID) && (fields & FIELD_TID))
		text_buffer__printf(text, "%5d/%-5d ", task->pid, task->tid);
	else if (fields & (FIELD_PID | FIELD_TID))
		text_buffer__printf(text, "%5d ", fields & FIELD_PID ? task->pid : task->tid);
	if ((fields & FIELD_CPU) && cpu >= 0)
		text_buffer__printf(text, "[%03d] ", cpu);
	memcpy(head->text, text->text, text->len);
	head->untimed_len = text->len;
}

static void name_time(struct script *script, u64 time)
{
	struct head *head = &script->head;
	char *at = head->text + head->untimed_len;

	if (script->fields & FIELD_TIME) {
		at = put_decimal(at, time / NS_PER_S, 5, ' ');
		*at++ = '.';
		at = script->options->nanoseconds ? put_decimal(at, time % NS_PER_S, 9, '0') :
						    put_decimal(at, time % NS_PER_S / 1000, 6, '0');
		at = stpcpy(at, ": ");
	}
	head->time = time;
	head->len = at - head->text;
	at = mempcpy(at, script->usual.text, script->usual.len);
	head->usual_len = script->usual.len && at - head->text <= USUAL_SIZE ? at - head->text : 0;
	head->admitted = script_options__admit(script->options, &head->task, head->cpu, time,
					       script->reader.began);
}

static inline bool is_same_task(const struct head *head, const struct task *task, s32 cpu,
				bool chained)
{
	return head->task.tid == task->tid && head->task.pid == task->pid && head->cpu == cpu &&
	       head->chained == chained && head->task.comm == task->comm;
}

/* Returns false, having printed nothing, if the filters leave the sample out. */
static bool start_line(struct script *script, const struct task *task, s32 cpu, u64 time,
		       bool chained)
{
	struct head *head = &script->head;

	if (unlikely(!is_same_task(head, task, cpu, chained))) {
		name_task(script, task, cpu, chained);
		name_time(script, time);
	} else if (head->time != time) {
		name_time(script, time);
	}
	if (head->admitted)
		text_buffer__write(&script->buffer, head->text, head->len);
	return head->admitted;
}

static inline void print_period(struct script *script, u64 period)
{
	char *at = text_buffer__reserve(&script->buffer);

	if (!(script->fields & FIELD_PERIOD))
		return;
	at = period == 1 ? stpcpy(at, "         1") : put_decimal(at, period, 10, ' ');
	*at++ = ' ';
	text_buffer__commit(&script->buffer, at);
}

static void print_name(struct script *script, const char *name)
{
	if (!(script->fields & FIELD_EVENT))
		return;
	script__print_text(&script->buffer, name, script->name_width);
	text_buffer__puts(&script->buffer, ": ");
}

static inline void print_place(struct script *script, const struct flow_context *context, u64 ip)
{
	places__print(&script->places, &script->buffer, context__view(context, ip), ip);
}

static inline void print_line_of(struct script *script, const struct view *view, u64 ip)
{
	struct code code;

	if (!(script->fields & FIELD_SRCLINE))
		return;
	view__executed_code(view, ip, &code);
	place__print_line(&script->buffer, &code);
}

/* In a call chain, perf gives a user address as its object has it. */
static void print_link(struct script *script, const struct flow_context *context, u64 ip)
{
	struct text_buffer *buffer = &script->buffer;
	struct code code;

	view__executed_code(context__view(context, ip), ip, &code);
	text_buffer__commit(buffer,
			    put_hex(stpcpy(text_buffer__reserve(buffer), "\t"),
				    code.object && !is_kernel_ip(ip) ? code.address : ip, 16, ' '));
	place__print_names(buffer, script->fields, &code);
	print_line_of(script, context__view(context, ip), ip);
	text_buffer__puts(buffer, "\n");
}

static void print_chain(struct script *script, const struct itrace_sample *sample)
{
	unsigned int left = script->options->itrace.chain_size - 1;

	text_buffer__puts(&script->buffer, "\n");
	print_link(script, sample->context, sample->ip);
	for (u32 i = sample->stack->depth; i-- && left;) {
		const struct frame *frame = &sample->stack->frames[i];

		if (frame->ret && (frame->kind == FRAME_CALL || frame->kind == FRAME_KERNEL)) {
			print_link(script, sample->context, frame->ret);
			left--;
		}
	}
}

static void print_history(struct script *script, const struct itrace_sample *sample)
{
	const struct branch_history *history = sample->history;
	struct text_buffer *buffer = &script->buffer;

	for (u64 i = 1; i <= MIN(history->count, history->size); i++) {
		const struct past_branch *past =
			&history->ring[(history->count - i) % history->size];

		text_buffer__puts(buffer, script->fields & FIELD_BRSTACK ? " " : "");
		place__print_brief(buffer, script->fields,
				   context__view(sample->context, past->from), past->from);
		text_buffer__puts(buffer, "/");
		place__print_brief(buffer, script->fields, context__view(sample->context, past->to),
				   past->to);
		text_buffer__printf(buffer, "/-/%c/%c/0/ ", past->flags & FLAG_IN_TX ? 'X' : '-',
				    past->flags & FLAG_ABORT ? 'A' : '-');
	}
}

/* An interrupt is no instruction. */
static void print_instruction(struct script *script, const struct itrace_sample *sample)
{
	const struct block *block = sample->step->block;
	enum exec_mode mode = block ? block__mode(block) : context__mode(sample->context);
	struct text_buffer *buffer = &script->buffer;
	u8 bytes[INSN_MAX_SIZE];
	struct insn insn = {};
	char text[256];

	if (sample->ip && !(sample->flags & (FLAG_ASYNC | FLAG_ABORT)))
		insn__decode(mode, sample->ip, bytes,
			     insn__fetch(context__view(sample->context, sample->ip), sample->ip,
					 bytes, sizeof(bytes)),
			     &insn);
	if (script->fields & FIELD_INSNLEN)
		text_buffer__printf(buffer, " ilen: %d", insn.size);
	if ((script->fields & FIELD_INSN) && insn.size) {
		char *at = stpcpy(text_buffer__reserve(buffer), " insn:");

		for (unsigned int i = 0; i < insn.size; i++)
			at = put_hex(stpcpy(at, " "), bytes[i], 2, '0');
		text_buffer__commit(buffer, at);
	}
	if ((script->fields & FIELD_DISASM) && insn.size &&
	    insn__disassemble(mode, sample->ip, bytes, insn.size, text, sizeof(text)))
		text_buffer__printf(buffer, "\t\t%s", text);
}

static inline void print_ipc(struct script *script, const struct itrace_sample *sample)
{
	unsigned long insns = sample->ipc_insns, cycles = sample->ipc_cycles;

	if ((script->fields & FIELD_IPC) && insns && cycles)
		text_buffer__printf(&script->buffer, " \t IPC: %lu.%02lu (%lu/%lu) ",
				    insns / cycles, 100 * insns / cycles % 100, insns, cycles);
}

#define INSTRUCTION_FIELDS (FIELD_INSNLEN | FIELD_INSN | FIELD_DISASM)

static void print_branch(struct script *script, const struct itrace_sample *sample)
{
	if (script->fields & FIELD_IP) {
		text_buffer__puts(&script->buffer, " ");
		print_place(script, sample->context, sample->ip);
	}
	if (script->arrow) {
		text_buffer__puts(&script->buffer, " => ");
		print_place(script, sample->context, sample->to);
	}
	print_ipc(script, sample);
	print_line_of(script, context__view(sample->context, sample->ip), sample->ip);
	if (script->fields & INSTRUCTION_FIELDS)
		print_instruction(script, sample);
}

static void print_point(struct script *script, const struct itrace_sample *sample)
{
	struct text_buffer *buffer = &script->buffer;

	if (script->fields & FIELD_ADDR)
		text_buffer__commit(buffer,
				    put_hex(text_buffer__reserve(buffer), sample->to, 16, ' '));
	if ((script->fields & FIELD_IP) && sample->stack) {
		print_chain(script, sample);
	} else if (script->fields & FIELD_IP) {
		text_buffer__puts(buffer, " ");
		print_place(script, sample->context, sample->ip);
		print_line_of(script, context__view(sample->context, sample->ip), sample->ip);
	}
	if (sample->history && (script->fields & (FIELD_BRSTACK | FIELD_BRSTACKSYM)))
		print_history(script, sample);
	if (script->fields & INSTRUCTION_FIELDS)
		print_instruction(script, sample);
	print_ipc(script, sample);
}

static noinline void print_any(struct script *script, const struct itrace_sample *sample)
{
	const struct flow_context *context = sample->context;
	const struct flow_event *event = sample->event;
	bool synthetic = event && event->kind != EVENT_TSX;
	struct text_buffer *buffer = &script->buffer;

	if (unlikely(!script->fields))
		set_up(script);
	if (event && event->kind == EVENT_ERROR) {
		if (script_options__admit(script->options, &context->task, context->cpu,
					  sample->time, script->reader.began))
			script__print_error(buffer, sample);
		return;
	}
	if (!start_line(script, &context->task, context->cpu, sample->time,
			sample->stack && (script->fields & FIELD_IP)))
		return;
	if (!synthetic || (script->options->added & FIELD_PERIOD))
		print_period(script, sample->period);
	if (event)
		print_name(script, script__event_name(event->kind));
	else
		text_buffer__write(buffer, script->labels[sample->kind].text,
				   script->labels[sample->kind].len);
	if (script->fields & FIELD_FLAGS)
		script__print_flags(buffer, sample->flags);
	if (synthetic && (script->fields & FIELD_SYNTH))
		script__print_event(buffer, sample);
	if (sample->kind == ITRACE_BRANCH)
		print_branch(script, sample);
	else
		print_point(script, sample);
	text_buffer__puts(buffer, "\n");
}

/* Nearly every branch has the start of the line before, and places that were printed before. */
static void print_sample(struct itrace_reader *reader, const struct itrace_sample *sample)
{
	struct script *script = container_of(reader, struct script, reader);
	const struct view *from_view = context__view(sample->context, sample->ip);
	const struct view *to_view = context__view(sample->context, sample->to);
	const struct place *from = places__slot(&script->places, from_view, sample->ip);
	const struct place *to = places__slot(&script->places, to_view, sample->to);
	const struct flow_context *context = sample->context;
	const struct head *head = &script->head;
	char *at;

	if (sample->kind != ITRACE_BRANCH || !head->usual_len || !head->admitted ||
	    head->time != sample->time ||
	    !is_same_task(head, &context->task, context->cpu, false) ||
	    !place__is_at_hand(from, from_view, sample->ip) ||
	    !place__is_at_hand(to, to_view, sample->to)) {
		print_any(script, sample);
		return;
	}
	at = put_padded(text_buffer__reserve(&script->buffer), head->text, USUAL_SIZE,
			head->usual_len);
	at = stpcpy(put_padded(at, from->text, sizeof(from->text), from->len), " => ");
	at = stpcpy(put_padded(at, to->text, sizeof(to->text), to->len), "\n");
	text_buffer__commit(&script->buffer, at);
}

static void print_other(struct itrace_reader *reader, const struct sample *sample)
{
	struct script *script = container_of(reader, struct script, reader);
	const struct machine *machine = source__machine(script->source);
	struct text_buffer *buffer = &script->buffer;
	struct task task;
	struct view view;

	if (!script->fields)
		set_up(script);
	machine__task(machine, sample->tid, sample->time, &task);
	task.pid = sample->pid;
	if (!start_line(script, &task, sample->cpu, sample->time, false))
		return;
	if (is_kernel_ip(sample->ip))
		machine__kernel_view(machine, sample->time, &view);
	else
		machine__user_view(machine, sample->pid, sample->time, &view);
	print_period(script, sample->period);
	print_name(script, sample->event);
	if (script->fields & FIELD_FLAGS)
		script__print_flags(buffer, 0);
	if (script->fields & FIELD_IP) {
		text_buffer__puts(buffer, " ");
		places__print(&script->places, buffer, &view, sample->ip);
		print_line_of(script, &view, sample->ip);
	}
	text_buffer__puts(buffer, "\n");
}

struct script *script__new(FILE *out, struct source *source, const struct script_options *options)
{
	struct script *script = calloc(1, sizeof(*script));

	if (!script || !places__init(&script->places)) {
		free(script);
		return NULL;
	}
	script->reader = (struct itrace_reader){ .sample = print_sample, .other = print_other };
	script->options = options;
	script->source = source;
	script->buffer.out = out;
	return script;
}

struct itrace_reader *script__reader(struct script *script)
{
	return &script->reader;
}

void script__flush(struct script *script)
{
	text_buffer__flush(&script->buffer);
	fflush(script->buffer.out);
	/* The machine may change now, and another name take the place of this one. */
	script->head.task.comm = NULL;
}

void script__free(struct script *script)
{
	if (script)
		places__free(&script->places);
	free(script);
}

// SPDX-License-Identifier: GPL-2.0
#include "analysis/itrace.h"
#include "analysis/itrace_period.h"
#include "util/map.h"

struct ipc_mark {
	u64 insns;
	u64 cycles;
};

/* What is kept for each stream. */
struct stream_state {
	const struct flow_context *context;
	struct sampler sampler;
	u64 time; /* of the last timed step, which the steps after it share */
	u64 tsc;
	u64 timings;
	u64 sampled_insns;
	u64 cycles;
	bool has_ipc; /* @cycles is that of this very step */
	struct ipc_mark marks[ITRACE_EVENT];
};

struct itrace {
	struct analysis analysis;
	struct stack_hooks hooks;
	struct itrace_options options;
	struct itrace_reader *reader;
	struct stacks *stacks; /* only for call chains, frames and branch history */
	/* What @stacks is being told, if anything. */
	const struct flow_context *context;
	const struct step *step;
	struct map streams;
	struct stream_state *stream;
	unsigned int branch_filter;
	bool follows_frames;
	u64 skipped;
};

static const u16 insn_flags[NR_INSN_KINDS] = {
	[INSN_JUMP] = FLAG_BRANCH,
	[INSN_CALL] = FLAG_BRANCH | FLAG_CALL,
	[INSN_JCC] = FLAG_BRANCH | FLAG_CONDITIONAL,
	[INSN_RET] = FLAG_BRANCH | FLAG_RETURN,
	[INSN_JUMP_INDIRECT] = FLAG_BRANCH,
	[INSN_CALL_INDIRECT] = FLAG_BRANCH | FLAG_CALL,
	[INSN_FAR_JUMP] = FLAG_BRANCH,
	[INSN_FAR_CALL] = FLAG_BRANCH | FLAG_CALL,
	[INSN_FAR_RET] = FLAG_BRANCH | FLAG_RETURN,
	[INSN_INT] = FLAG_BRANCH | FLAG_CALL | FLAG_INTERRUPT,
	[INSN_IRET] = FLAG_BRANCH | FLAG_RETURN | FLAG_INTERRUPT,
	[INSN_SYSCALL] = FLAG_BRANCH | FLAG_CALL | FLAG_SYSTEM,
	[INSN_SYSRET] = FLAG_BRANCH | FLAG_RETURN | FLAG_SYSTEM,
	[INSN_VMENTRY] = FLAG_BRANCH | FLAG_CALL | FLAG_VMENTRY,
};

unsigned int itrace__branch_flags(const struct block *block)
{
	return insn_flags[block->kind];
}

static bool changes_if(const struct step *step)
{
	for (unsigned int i = 0; i < step->nr_events; i++)
		if (step->events[i].kind == EVENT_IFLAG)
			return true;
	return false;
}

/* @changing: the flow's interrupt flag is already the new one. */
static unsigned int state_flags(const struct flow_context *context, bool changing)
{
	bool clear = context->config->event_trace && !!(context->exec & MODE_EXEC_IF) == changing;

	return (context->in_tx ? FLAG_IN_TX : 0) | (clear ? FLAG_IF_CLEAR : 0);
}

static inline unsigned int step_flags(const struct flow_context *context, const struct step *step)
{
	bool changing = changes_if(step);
	unsigned int flags = state_flags(context, changing) | (changing ? FLAG_IF_CHANGES : 0) |
			     (step->ends ? FLAG_BRANCH | FLAG_END : 0);

	switch (step->kind) {
	case STEP_INTERRUPT:
		flags = (flags & ~FLAG_IN_TX) | FLAG_BRANCH | FLAG_ASYNC;
		if (step->to)
			flags |= FLAG_CALL | (step->exits_guest ? FLAG_VMEXIT : FLAG_INTERRUPT);
		return flags;
	case STEP_ABORT:
		return flags | FLAG_BRANCH | FLAG_ABORT;
	case STEP_BEGIN:
		return flags | FLAG_BRANCH | FLAG_BEGIN;
	default:
		if (step->block && step->insns == step->block->insns)
			flags |= insn_flags[step->block->kind];
		return flags;
	}
}

static struct stream_state *stream_of(struct itrace *itrace, const struct flow_context *context)
{
	struct stream_state *stream = map__get(&itrace->streams, (uintptr_t)context);

	if (stream)
		return stream;
	stream = calloc(1, sizeof(*stream));
	if (!stream || map__put(&itrace->streams, (uintptr_t)context, stream)) {
		itrace->analysis.counts.out_of_memory = true;
		free(stream);
		return NULL;
	}
	stream->context = context;
	sampler__init(&stream->sampler, &itrace->options, context->config);
	return stream;
}

/* Without CYC, cycles follow from the time that tracing was on and the core's ratio. */
static void read_clock(struct stream_state *stream, const struct flow_context *context,
		       const struct step *step)
{
	const struct trace_config *config = context->config;
	u64 tsc, cycles = stream->cycles;

	stream->has_ipc = false;
	if (!step->timed || stream->timings == context->timings)
		return;
	tsc = clock__tsc(&context->clock);
	if (context->cycles)
		cycles = context->cycles;
	else if (config->max_nonturbo_ratio && stream->tsc && step->block)
		cycles += (tsc - stream->tsc) * context->clock.cbr / config->max_nonturbo_ratio;
	stream->has_ipc = cycles > stream->cycles;
	stream->cycles = cycles;
	stream->timings = context->timings;
	stream->tsc = tsc;
	stream->time = tsc ? tsc_to_time(&config->time, tsc) : 0;
}

/* Sets every member, because zeroing the struct first costs as much as printing it. */
static inline struct itrace_sample sample_of(const struct flow_context *context,
					     const struct step *step, unsigned int flags)
{
	return (struct itrace_sample){
		ITRACE_BRANCH, flags, context, step, NULL, 0, step->from, 0, 1, 0, 0, NULL, NULL,
	};
}

static inline void emit(struct itrace *itrace, struct itrace_sample *sample)
{
	if (unlikely(itrace->skipped < itrace->options.skip) &&
	    !(sample->event && sample->event->kind == EVENT_ERROR)) {
		itrace->skipped++;
		return;
	}
	sample->time = itrace->stream->time;
	if (itrace->stacks && (sample->kind != ITRACE_BRANCH || itrace->follows_frames)) {
		const struct stack *stack = stacks__current(itrace->stacks, sample->context);

		sample->stack = itrace->analysis.stacks ? stack : NULL;
		sample->history = stack ? stack->data : NULL;
	}
	itrace->reader->sample(itrace->reader, sample);
}

static void add_ipc(struct stream_state *stream, struct itrace_sample *sample)
{
	struct ipc_mark *mark = &stream->marks[sample->kind];

	if (!stream->has_ipc)
		return;
	sample->ipc_insns = stream->context->insns - mark->insns;
	sample->ipc_cycles = stream->cycles - mark->cycles;
	*mark = (struct ipc_mark){ stream->context->insns, stream->cycles };
}

/* @insns is the flow's count with this instruction. */
static inline void emit_instruction(struct itrace *itrace, struct itrace_sample sample, u64 insns)
{
	struct stream_state *stream = itrace->stream;

	sample.kind = ITRACE_INSTRUCTION;
	sample.period = MAX(insns - stream->sampled_insns, 1);
	stream->sampled_insns = insns;
	add_ipc(stream, &sample);
	emit(itrace, &sample);
}

/* Sample what ran before the step's end. Returns whether its last instruction is due as well. */
static noinline bool sample_block(struct itrace *itrace, const struct flow_context *context,
				  const struct step *step)
{
	struct itrace_sample sample = sample_of(context, step,
						state_flags(context, changes_if(step)));
	const struct block *block = step->block;
	unsigned int done = 0, more;
	u64 starts = block->starts;

	itrace->stream->has_ipc = false;
	while (done < step->insns &&
	       (more = sampler__take(&itrace->stream->sampler, context, step->insns - done))) {
		done += more;
		if (done == block->insns && (insn_is_branch(block->kind) || step->ends))
			return true;
		while (--more)
			starts &= starts - 1;
		sample.ip = block->ip + __builtin_ctzll(starts);
		starts &= starts - 1;
		emit_instruction(itrace, sample, context->insns - step->insns + done);
	}
	return false;
}

static bool is_wanted(const struct itrace_options *options, const struct flow_event *event)
{
	switch (event->kind) {
	case EVENT_ERROR:
		return options->errors && !(options->hidden_errors & BIT(event->detail));
	case EVENT_SKIPPED:
		return options->skipped;
	case EVENT_CFE:
	case EVENT_IFLAG:
	case EVENT_TRIG:
		return options->interrupts;
	case EVENT_TSX:
		return options->transactions;
	case EVENT_PTW:
		return options->ptwrites;
	default:
		return options->power;
	}
}

/* What happens at one address comes in perf's order, with the instruction in the middle. */
static const u8 before_instruction[] = { EVENT_SKIPPED, EVENT_ERROR, EVENT_CFE,	  EVENT_IFLAG,
					 EVENT_PSB,	EVENT_CBR,   EVENT_MWAIT, EVENT_PWRE,
					 EVENT_EXSTOP,	EVENT_PWRX,  EVENT_TRIG };
static const u8 after_instruction[] = { EVENT_TSX, EVENT_PTW };

static noinline void emit_events(struct itrace *itrace, const struct itrace_sample *end,
				 const u8 *kinds, size_t nr_kinds)
{
	struct itrace_sample sample = *end;
	const struct step *step = sample.step;
	unsigned int flags = sample.flags;

	sample.kind = ITRACE_EVENT;
	for (size_t i = 0; i < nr_kinds; i++) {
		sample.flags = step->from && kinds[i] != EVENT_PSB ? flags : 0;
		if (kinds[i] == EVENT_IFLAG)
			sample.flags = flags;
		for (sample.event = step->events; sample.event < step->events + step->nr_events;
		     sample.event++)
			if (sample.event->kind == kinds[i] &&
			    is_wanted(&itrace->options, sample.event))
				emit(itrace, &sample);
	}
}

static void remember(struct itrace *itrace, const struct itrace_sample *sample)
{
	struct stack *stack = stacks__current(itrace->stacks, sample->context);
	unsigned int size = itrace->options.history_size;
	struct branch_history *history;

	if (stack && !stack->data)
		stack->data = calloc(1, sizeof(*history) + size * sizeof(*history->ring));
	history = stack ? stack->data : NULL;
	if (!history) {
		itrace->analysis.counts.out_of_memory = true;
		return;
	}
	history->size = size;
	history->ring[history->count++ % size] = (struct past_branch){ sample->ip, sample->to,
								       sample->flags };
}

static void sample_end(struct itrace *itrace, const struct flow_context *context,
		       const struct step *step, bool sampled, bool branches)
{
	struct itrace_sample sample = sample_of(context, step, step_flags(context, step));

	sample.to = branches ? step->to : 0;
	if (unlikely(step->nr_events))
		emit_events(itrace, &sample, before_instruction, sizeof(before_instruction));
	if (sampled)
		emit_instruction(itrace, sample, context->insns);
	if (unlikely(step->nr_events))
		emit_events(itrace, &sample, after_instruction, sizeof(after_instruction));
	if (branches && itrace->options.history_size)
		remember(itrace, &sample);
	if (branches && (sample.flags & itrace->branch_filter)) {
		add_ipc(itrace->stream, &sample);
		emit(itrace, &sample);
	}
}

static noinline void take_step(struct itrace *itrace, const struct flow_context *context,
			       const struct step *step)
{
	bool branches = step->ends || (step->kind != STEP_ONWARD && step->kind != STEP_SYNC);
	bool sampled = itrace->options.instructions;

	counts__add_step(&itrace->analysis.counts, step, 1);
	if (unlikely(!itrace->stream || itrace->stream->context != context))
		itrace->stream = stream_of(itrace, context);
	if (!itrace->stream)
		return;
	sampled = sampled && (step->insns ? sample_block(itrace, context, step) : step->sampled);
	read_clock(itrace->stream, context, step);
	if (unlikely(!itrace->reader->began) && (step->insns || step->kind >= STEP_BEGIN))
		itrace->reader->began = itrace->stream->time;
	if (branches || sampled || step->nr_events)
		sample_end(itrace, context, step, sampled, branches);
	if (step->ends)
		itrace->stream->sampler.running = false;
	if (itrace->stacks && !itrace->options.quick && !context->config->no_tnt &&
	    step__is_call_event(step)) {
		itrace->context = context;
		itrace->step = step;
		stacks__call_event(itrace->stacks, context, step);
		itrace->context = NULL;
		itrace->step = NULL;
	}
}

/* Half of all steps take no branch, and most of those only count. */
static void on_step(struct sink *sink, const struct flow_context *context, const struct step *step,
		    u64 times __maybe_unused)
{
	struct itrace *itrace = container_of(sink, struct itrace, analysis.sink);
	const struct stream_state *stream = itrace->stream;

	if (step->kind == STEP_ONWARD && !itrace->options.instructions && !step->ends &&
	    !itrace->stacks && !step->nr_events && stream && stream->context == context &&
	    stream->timings == context->timings)
		itrace->analysis.counts.totals.instructions += step->insns;
	else
		take_step(itrace, context, step);
}

static void on_other(struct analysis *analysis, const struct sample *sample)
{
	struct itrace_reader *reader = container_of(analysis, struct itrace, analysis)->reader;

	if (reader->other)
		reader->other(reader, sample);
}

static void on_enter(struct stack_hooks *hooks, struct stack *stack,
		     struct frame *frame __maybe_unused, enum enter_reason reason)
{
	struct itrace *itrace = container_of(hooks, struct itrace, hooks);
	const struct frame_change change = { stack, itrace->context, itrace->step, true, reason };

	if (itrace->follows_frames)
		itrace->reader->frame(itrace->reader, &change);
}

static void on_leave(struct stack_hooks *hooks, struct stack *stack,
		     struct frame *frame __maybe_unused, enum leave_reason reason)
{
	struct itrace *itrace = container_of(hooks, struct itrace, hooks);
	struct frame_change change = { .stack = stack, .reason = reason };

	if (reason != LEAVE_LOST && reason != LEAVE_END) {
		change.context = itrace->context;
		change.step = itrace->step;
	}
	if (itrace->follows_frames)
		itrace->reader->frame(itrace->reader, &change);
}

static void on_thread_end(struct stack_hooks *hooks __maybe_unused, struct stack *stack)
{
	free(stack->data);
}

static unsigned int branch_filter(const struct itrace_options *options)
{
	unsigned int filter = (options->calls ? FLAG_CALL | FLAG_ASYNC | FLAG_END : 0) |
			      (options->returns ? FLAG_RETURN | FLAG_BEGIN : 0);

	return filter ?: options->branches ? FLAG_BRANCH : 0;
}

static void collect(struct analysis *analysis, struct counts *sum)
{
	const struct stacks *stacks = container_of(analysis, struct itrace, analysis)->stacks;

	sum->out_of_memory |= stacks && stacks__out_of_memory(stacks);
}

void itrace__end_stacks(struct analysis *analysis)
{
	struct itrace *itrace = container_of(analysis, struct itrace, analysis);

	if (itrace->stacks)
		stacks__end(itrace->stacks);
}

static void free_itrace(struct analysis *analysis)
{
	struct itrace *itrace = container_of(analysis, struct itrace, analysis);

	itrace__end_stacks(analysis);
	stacks__free(itrace->stacks);
	map__free(&itrace->streams, free);
	free(itrace);
}

int itrace__new(struct analysis **analysis, struct source *source,
		const struct itrace_options *options, struct itrace_reader *reader,
		struct rtit_error *error)
{
	static const struct analysis_ops ops = { .collect = collect,
						 .sample = on_other,
						 .free = free_itrace };
	struct itrace *itrace = malloc(sizeof(*itrace));

	if (!itrace)
		return error__no_memory(error);
	*itrace = (struct itrace){
		.analysis = { &ops, DETAIL_STEPS + MIN(options->quick, 2), .sink.step = on_step },
		.hooks = { .enter = on_enter, .leave = on_leave, .ended = on_thread_end },
		.options = *options,
		.reader = reader,
		.branch_filter = branch_filter(options),
		.follows_frames = reader->frame,
	};
	if (options->chain_size || options->history_size || reader->frame) {
		itrace->stacks = stacks__new(&itrace->hooks, source__machine(source));
		if (!itrace->stacks) {
			free(itrace);
			return error__no_memory(error);
		}
	}
	itrace->analysis.stacks = options->chain_size || reader->frame ? itrace->stacks : NULL;
	*analysis = &itrace->analysis;
	return 0;
}

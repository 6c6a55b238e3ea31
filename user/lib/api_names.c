// SPDX-License-Identifier: GPL-2.0
/* The public interface: the names of addresses and of frames. */
#include <inttypes.h>
#include "api.h"

static const u8 frame_types[] = {
	[FRAME_CALL] = RTIT_FRAME_CALL,		[FRAME_TAIL] = RTIT_FRAME_TAIL_CALL,
	[FRAME_KERNEL] = RTIT_FRAME_KERNEL,	[FRAME_SIGNAL] = RTIT_FRAME_SIGNAL,
	[FRAME_UNTRACED] = RTIT_FRAME_UNTRACED, [FRAME_HELD] = RTIT_FRAME_UNTRACED,
	[FRAME_BASE] = RTIT_FRAME_OUTERMOST,
};

static bool find_in_block(const struct block *block, u64 ip, struct code *code)
{
	if (!block || ip - block->ip >= block->size)
		return false;
	*code = (struct code){ .object = block->object,
			       .address = block->address + ip - block->ip };
	return true;
}

/* The blocks come first: a step that is reported in bulk has nothing else. */
static void find_code(struct rtit_source *source, u64 ip, struct code *code)
{
	const struct event_origin *origin = &source->origin;
	struct view view;

	if (origin->step && (find_in_block(origin->step->block, ip, code) ||
			     find_in_block(origin->step->target, ip, code)))
		return;
	if (origin->context)
		view = *context__view(origin->context, ip);
	else
		machine__user_view(source__machine(source->session.source), -1, TIME_NEVER, &view);
	view__executed_code(&view, ip, code);
}

static struct source_line line_at(struct object *object, u64 address, u32 flags)
{
	struct source_line line;

	if ((flags & RTIT_NAME_LINE) && object__line(object, address, &line))
		return line;
	return (struct source_line){};
}

static int locate(struct rtit_source *source, u64 ip, u32 flags, struct rtit_location *location,
		  struct rtit_error *error)
{
	const struct symbol *symbol;
	struct source_line line;
	struct code code;

	find_code(source, ip, &code);
	if (!code.object)
		return error__set(error, ENOENT, "no code is known at 0x%" PRIx64 "%s", ip,
				  source->origin.context ?
					  "" :
					  "; add it, or ask in the callback for its event");
	symbol = object__symbol(code.object, code.address, NULL);
	line = line_at(code.object, code.address, flags);
	*location = (struct rtit_location){
		.object = object__name(code.object),
		.address = code.address,
		.function = symbol ? object__function_name(code.object, symbol) : NULL,
		.symbol = symbol ? symbol->name : NULL,
		.offset = symbol ? code.address - symbol->start : 0,
		.file = line.file,
		.line = line.line,
	};
	return 0;
}

int rtit_source__locate(struct rtit_source *source, uint64_t ip, uint32_t flags,
			struct rtit_location *location, struct rtit_error *error)
{
	int err = need(location, error) ?: check_size(location, "rtit_location", error);
	struct rtit_location found = {};

	if (err)
		return err;
	err = need(source, error) ?: check_flags(flags, RTIT_NAME_LINE, error);
	err = err ?: locate(source, ip, flags, &found, error);
	give_struct(location, &found, sizeof(found));
	return err;
}

static int find_frame(const struct stack *stack, u32 level, u32 flags, struct rtit_frame *found,
		      struct rtit_error *error)
{
	struct source_line line = {};
	const struct frame *frame;

	if (!stack)
		return error__set(
			error, ENOENT,
			"there is a stack only in the callback of rtit_source__events(), with RTIT_READ_CALLS");
	if (level >= stack->depth)
		return error__set(error, ENOENT, "there is no level %u in a stack of depth %u",
				  level, stack->depth);
	frame = &stack->frames[stack->depth - 1 - level];
	if (frame > stack->frames && frame->site && frame[-1].object)
		line = line_at(frame[-1].object, frame->site, flags);
	*found = (struct rtit_frame){
		.function = frame__name(frame),
		.object = frame->object ? object__name(frame->object) : NULL,
		.entry = frame->entry,
		.call_site = frame->call_site,
		.time = frame->time,
		.call_file = line.file,
		.call_line = line.line,
		.type = frame_types[frame->kind],
	};
	return 0;
}

int rtit_source__frame(struct rtit_source *source, uint32_t level, uint32_t flags,
		       struct rtit_frame *frame, struct rtit_error *error)
{
	int err = need(frame, error) ?: check_size(frame, "rtit_frame", error);
	struct rtit_frame found = {};

	if (err)
		return err;
	err = need(source, error) ?: check_flags(flags, RTIT_NAME_LINE, error);
	err = err ?: find_frame(source->origin.stack, level, flags, &found, error);
	give_struct(frame, &found, sizeof(found));
	return err;
}

// SPDX-License-Identifier: GPL-2.0
/* The public interface: sources that trace a running target. */
#include <strings.h>
#include "api.h"
#include "source/live.h"

#define ALL_FLAGS ((RTIT_CAPTURE_NO_BACKLOG << 1) - 1)
#define PROCESS_FLAGS                                                                \
	(RTIT_CAPTURE_DESCENDANTS | RTIT_CAPTURE_ON_EXEC | RTIT_CAPTURE_PER_THREAD | \
	 RTIT_CAPTURE_LOSSLESS)

static int check_target(const struct rtit_capture *capture, struct rtit_error *error)
{
	if (!capture->nr_pids == !(capture->cpus || capture->cgroup))
		return error__set(error, EINVAL,
				  "name one target in rtit_capture: pids, or else cpus or cgroup");
	if (capture->nr_pids > CAPTURE_MAX_PIDS || (capture->nr_pids && !capture->pids))
		return error__set(error, EINVAL, "rtit_capture.pids must point to 1 to %d IDs",
				  CAPTURE_MAX_PIDS);
	for (size_t i = 0; i < capture->nr_pids; i++)
		if (capture->pids[i] <= 0)
			return error__set(error, EINVAL, "%d is not the ID of a process",
					  capture->pids[i]);
	if (!capture->nr_pids && (capture->flags & PROCESS_FLAGS))
		return error__set(
			error, EINVAL,
			"RTIT_CAPTURE_DESCENDANTS, _ON_EXEC, _PER_THREAD and _LOSSLESS need rtit_capture.pids");
	if (capture->nr_pids > 1 && (capture->flags & RTIT_CAPTURE_ON_EXEC))
		return error__set(error, EINVAL, "RTIT_CAPTURE_ON_EXEC is for one process");
	return 0;
}

static int check_buffers(const struct rtit_capture *capture, struct rtit_error *error)
{
	if (capture->aux_size &&
	    (capture->aux_size < CAPTURE_MIN_AUX_SIZE || capture->aux_size > CAPTURE_MAX_AUX_SIZE))
		return error__set(error, EINVAL, "rtit_capture.aux_size must be from 8K to 1G");
	if (capture->backlog &&
	    (capture->backlog < CAPTURE_MIN_BACKLOG || capture->backlog > CAPTURE_MAX_BACKLOG))
		return error__set(error, EINVAL, "rtit_capture.backlog must be from 64K to 1024T");
	if (capture->backlog &&
	    (capture->flags & (RTIT_CAPTURE_NO_BACKLOG | RTIT_CAPTURE_SNAPSHOT)))
		return error__set(
			error, EINVAL,
			"with RTIT_CAPTURE_NO_BACKLOG or _SNAPSHOT, leave rtit_capture.backlog 0");
	return 0;
}

static int open_live(struct rtit_source *source, const struct rtit_capture *capture,
		     struct rtit_error *error)
{
	struct string_pool *strings = &source->strings;
	bool some_cpus = capture->cpus && strcasecmp(capture->cpus, "all") != 0;
	struct capture_options options = {
		.pid = capture->nr_pids ? capture->pids[0] : 0,
		.descendants = capture->flags & RTIT_CAPTURE_DESCENDANTS,
		.on_exec = capture->flags & RTIT_CAPTURE_ON_EXEC,
		.cpus = some_cpus ? string_pool__add(strings, capture->cpus) : NULL,
		.cgroup = string_pool__add(strings, capture->cgroup),
		.event = string_pool__add(strings, capture->event),
		.filter = string_pool__add(strings, capture->filter),
		.aux_size = capture->aux_size,
		.per_thread = capture->flags & RTIT_CAPTURE_PER_THREAD,
		.snapshot = capture->flags & RTIT_CAPTURE_SNAPSHOT,
		.lossless = capture->flags & RTIT_CAPTURE_LOSSLESS,
		.backlog = capture->flags & RTIT_CAPTURE_NO_BACKLOG ? CAPTURE_NO_BACKLOG :
								      capture->backlog,
	};

	if (strings->out_of_memory)
		return error__no_memory(error);
	for (size_t i = 1; i < capture->nr_pids; i++)
		if (vec_add(&source->pids, capture->pids[i]))
			return error__no_memory(error);
	options.more_pids = (struct pid_list){ source->pids.items, source->pids.len };
	return source__open_live(&source->session.source, NULL, &options, source->options.symfs,
				 error);
}

int rtit_source__open_capture(struct rtit_source **source, const struct rtit_capture *capture,
			      const struct rtit_options *options, struct rtit_error *error)
{
	struct rtit_capture own = {};
	int err = new_source(source, options, error) ?: need(capture, error);

	err = err ?: take_struct(&own, sizeof(own), capture, "rtit_capture", error);
	err = err ?: check_flags(own.flags, ALL_FLAGS, error);
	err = err ?: check_target(&own, error);
	err = err ?: check_buffers(&own, error);
	return opened(source, err ?: open_live(*source, &own, error));
}

int rtit_source__open_process(struct rtit_source **source, int pid,
			      const struct rtit_options *options, struct rtit_error *error)
{
	const struct rtit_capture capture = { sizeof(capture), .pids = &pid, .nr_pids = 1 };

	return rtit_source__open_capture(source, &capture, options, error);
}

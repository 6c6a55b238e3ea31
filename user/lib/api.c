// SPDX-License-Identifier: GPL-2.0
/* The public interface: the life of a source, its code, and the results that sum it up. */
#include <inttypes.h>
#include <limits.h>
#include "api.h"
#include "profile/summed.h"
#include "source/open.h"

/* No struct will be so big, so such a size was never set. */
#define MAX_STRUCT_SIZE 4096

int check_size(const void *theirs, const char *name, struct rtit_error *error)
{
	size_t size = *(const size_t *)theirs;

	if (size < sizeof(size) || size > MAX_STRUCT_SIZE)
		return error__set(error, EINVAL, "set %s.size to the struct's size", name);
	return 0;
}

int take_struct(void *ours, size_t size, const void *theirs, const char *name,
		struct rtit_error *error)
{
	size_t their_size = *(const size_t *)theirs;
	int err = check_size(theirs, name, error);

	if (err)
		return err;
	for (size_t i = size; i < their_size; i++)
		if (((const u8 *)theirs)[i])
			return error__set(
				error, E2BIG,
				"this librtit is older than the options; install a newer one");
	memcpy(ours, theirs, MIN(their_size, size));
	return 0;
}

void give_struct(void *theirs, const void *ours, size_t size)
{
	size_t their_size = *(size_t *)theirs;

	memset(theirs, 0, their_size);
	memcpy(theirs, ours, MIN(their_size, size));
	*(size_t *)theirs = their_size;
}

int new_source(struct rtit_source **source, const struct rtit_options *options,
	       struct rtit_error *error)
{
	int err = need(source, error);

	if (err)
		return err;
	*source = calloc(1, sizeof(**source));
	if (!*source)
		return error__no_memory(error);
	(*source)->state = READ_READY;
	if (!options)
		return 0;
	return take_struct(&(*source)->options, sizeof(*options), options, "rtit_options", error);
}

int opened(struct rtit_source **source, int err)
{
	if (err && source) {
		rtit_source__close(*source);
		*source = NULL;
	}
	return err;
}

int rtit_source__open_file(struct rtit_source **source, const char *path,
			   const struct rtit_options *options, struct rtit_error *error)
{
	int err = new_source(source, options, error) ?: need(path, error);

	if (!err)
		err = source__open_file(&(*source)->session.source, path, (*source)->options.symfs,
					error);
	return opened(source, err);
}

/* A file of bare packets or, without @path, packets in memory. */
static int open_packets(struct rtit_source *source, const char *path, struct rtit_error *error)
{
	const struct rtit_options *options = &source->options;
	const struct cpu_model cpu = { options->family, options->model, options->stepping };

	if (path)
		return source__open_raw(&source->session.source, path, &cpu, options->symfs, error);
	source->in_memory = true;
	source->session.many_traces = true;
	source->state = READ_NO_TRACE;
	return source__open_memory(&source->session.source, &cpu, options->symfs, error);
}

int rtit_source__open_raw(struct rtit_source **source, const char *path,
			  const struct rtit_options *options, struct rtit_error *error)
{
	int err = new_source(source, options, error) ?: need(path, error);

	return opened(source, err ?: open_packets(*source, path, error));
}

int rtit_source__open_memory(struct rtit_source **source, const struct rtit_options *options,
			     struct rtit_error *error)
{
	int err = new_source(source, options, error);

	return opened(source, err ?: open_packets(*source, NULL, error));
}

static int check_idle(const struct rtit_source *source, struct rtit_error *error)
{
	if (source && source->decoding)
		return error__set(
			error, EBUSY,
			"the source is being read; change it after the reading has ended");
	return need(source, error);
}

int rtit_source__set_trace(struct rtit_source *source, const struct iovec *parts, size_t nr_parts,
			   struct rtit_error *error)
{
	int err = check_idle(source, error);

	if (err)
		return err;
	if (!source->in_memory)
		return error__set(
			error, EINVAL,
			"only a source from rtit_source__open_memory() can be given a trace");
	source->state = READ_NO_TRACE;
	source->stopped = false;
	for (size_t i = 0; i < nr_parts; i++)
		if (!parts || (!parts[i].iov_base && parts[i].iov_len))
			return error__set(error, EINVAL, "part %zu of the trace is NULL", i);
	err = source__set_trace(source->session.source, parts, nr_parts, error);
	if (!err)
		source->state = READ_READY;
	return err;
}

static struct machine *machine_to_change(struct rtit_source *source)
{
	source->code_changed = true;
	return source__machine(source->session.source);
}

int rtit_source__add_code(struct rtit_source *source, const char *path, uint64_t offset,
			  uint64_t size, uint64_t address, struct rtit_error *error)
{
	int err = check_idle(source, error) ?: need(path, error);

	if (err)
		return err;
	return machine__add_raw(machine_to_change(source), path, offset,
				size ? offset + size : UINT64_MAX, address, error);
}

int rtit_source__add_elf(struct rtit_source *source, const char *path, uint64_t address,
			 struct rtit_error *error)
{
	int err = check_idle(source, error) ?: need(path, error);

	if (err)
		return err;
	return machine__add_elf(machine_to_change(source), path, address ? &address : NULL, error);
}

int rtit_source__add_bytes(struct rtit_source *source, const char *name, const void *bytes,
			   size_t size, uint64_t address, struct rtit_error *error)
{
	int err = check_idle(source, error) ?: need(name, error);

	if (err)
		return err;
	if (!bytes || !size)
		return error__set(error, EINVAL, "%s has no bytes", name);
	if (size > SSIZE_MAX || address + size < address)
		return error__set(error, ERANGE, "%s does not fit in memory at 0x%" PRIx64, name,
				  address);
	return machine__add_bytes(machine_to_change(source), name, bytes, size, address, error);
}

void rtit_source__stop(struct rtit_source *source)
{
	if (!source)
		return;
	if (atomic_exchange(&source->stopped, true))
		source__abandon(source->session.source);
	else
		source__stop(source->session.source);
}

void rtit_source__close(struct rtit_source *source)
{
	if (!source)
		return;
	session__close(&source->session);
	totals__free(&source->totals);
	string_pool__free(&source->strings);
	vec_free(&source->pids);
	free(source);
}

int start_reading(struct rtit_source *source, const struct rtit_totals *totals,
		  struct rtit_error *error)
{
	int err = need(source, error) ?: totals ? check_size(totals, "rtit_totals", error) : 0;

	if (err)
		return err;
	if (source->state == READ_NO_TRACE)
		return error__set(error, ENODATA,
				  "the source has no trace; call rtit_source__set_trace() first");
	if (source->state == READ_STARTED)
		return error__set(error, EBUSY, "a source can be read only once; %s",
				  source->in_memory ? "set its trace again" : "open it again");
	session__reset(&source->session, !source->code_changed);
	totals__free(&source->totals);
	source->has_totals = false;
	source->code_changed = false;
	source->state = READ_STARTED;
	return 0;
}

void give_totals(struct rtit_totals *out, const struct totals *totals)
{
	const struct rtit_totals all = {
		.instructions = totals->instructions,
		.branches = totals->branches,
		.calls = totals->calls,
		.returns = totals->returns,
		.trace_bytes = totals->trace_bytes,
		.errors = totals->errors,
		.overflows = totals->overflows,
		.gaps = totals->gaps,
		.partial = totals->partial,
		.exact = totals__are_exact(totals),
	};

	if (out)
		give_struct(out, &all, sizeof(all));
}

const char *explain_partial(const struct rtit_source *source)
{
	const struct source *own = source->session.source;

	return (source__incomplete(own) ? source__warning(own) : NULL) ?:
		       "the reading ended before the trace did";
}

static int list_problems(struct rtit_source *source,
			 int (*callback)(const struct rtit_problem *problem, void *context),
			 void *context)
{
	const struct totals *totals = &source->totals;
	int stop = 0;

	vec_for_each(it, &totals->problems)
		if (!stop)
			stop = callback(&(struct rtit_problem){ it->kind, it->message, it->object,
								it->count },
					context);
	if (!stop && totals->skipped_bytes)
		stop = callback(&(struct rtit_problem){ NAME_SKIPPED, EXPLAIN_SKIPPED, NULL,
							totals->skipped_bytes },
				context);
	if (!stop && totals->partial)
		stop = callback(&(struct rtit_problem){ NAME_PARTIAL, explain_partial(source), NULL,
							1 },
				context);
	return stop;
}

int rtit_source__problems(struct rtit_source *source,
			  int (*callback)(const struct rtit_problem *problem, void *context),
			  void *context, struct rtit_error *error)
{
	int err = need(source, error) ?: need(callback, error);

	if (err)
		return err;
	if (source->state != READ_STARTED || source->decoding || !source->session.analysis ||
	    !source->session.pipeline)
		return error__set(
			error, ENODATA,
			"the trace has not been decoded; read its branches, events, edges or profile first");
	if (!source->has_totals)
		err = session__totals(&source->session, &source->totals, error);
	if (err)
		return err;
	source->has_totals = true;
	source->decoding = true;
	err = list_problems(source, callback, context);
	source->decoding = false;
	return err;
}

int rtit_source__profile(struct rtit_source *source,
			 int (*callback)(const struct rtit_function *function, void *context),
			 void *context, struct rtit_totals *out, struct rtit_error *error)
{
	const struct profiler_options options = { .flags = callback ? PROFILE_FUNCTIONS : 0 };
	struct session *session = &source->session;
	struct summed_functions summed = {};
	struct profile profile = {};
	int err = start_reading(source, out, error);

	if (err)
		return err;
	session->threads = source->options.threads;
	err = session__start_profile(session, &options, error);
	err = err ?: session__run(session, NULL, NULL, error);
	err = err ?: session__profile(session, &profile, error);
	if (!err)
		give_totals(out, &profile.totals);
	if (!err && profile__sum_unnamed(&profile, &summed))
		err = error__no_memory(error);
	for (size_t i = 0; callback && !err && i < summed.rows.len; i++) {
		const struct function *function = &summed.rows.items[i].function;

		err = callback(&(struct rtit_function){ function->name, function->object,
							function->calls,
							function->self.instructions },
			       context);
	}
	summed_functions__free(&summed);
	profile__free(&profile);
	return err;
}

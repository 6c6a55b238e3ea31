// SPDX-License-Identifier: GPL-2.0
/* The public interface, in terms of the library's own. */
#include "analysis/itrace.h"
#include "analysis/packets.h"
#include "profile/summed.h"
#include "session/session.h"
#include "source/live.h"
#include "source/open.h"

#define PUBLIC_FLAGS ((FLAG_END << 1) - FLAG_CALL)

_Static_assert((int)RTIT_BRANCH_CALL == FLAG_CALL && (int)RTIT_BRANCH_END == FLAG_END,
	       "the public flags are a run of perf's");

struct rtit_source {
	struct session session;
	struct rtit_options options;
	bool read;
	atomic_bool stopped;
};

/* A newer caller's struct is longer, and is understood if what it adds is zero. */
static int new_source(struct rtit_source **result, const struct rtit_options *options,
		      struct rtit_error *error)
{
	if (options && options->size < sizeof(options->size))
		return error__set(error, EINVAL, "set rtit_options.size to the struct's size");
	for (size_t i = sizeof(*options); options && i < options->size; i++)
		if (((const u8 *)options)[i])
			return error__set(
				error, E2BIG,
				"this librtit is older than the options; install a newer one");
	*result = calloc(1, sizeof(**result));
	if (!*result)
		return error__no_memory(error);
	if (options)
		memcpy(&(*result)->options, options, MIN(options->size, sizeof(*options)));
	return 0;
}

static int opened(struct rtit_source **result, struct rtit_source *source, int err)
{
	if (err)
		free(source);
	*result = err ? NULL : source;
	return err;
}

int rtit_source__open_file(struct rtit_source **result, const char *path,
			   const struct rtit_options *options, struct rtit_error *error)
{
	struct rtit_source *source = NULL;
	int err = new_source(&source, options, error);

	err = err ?: source__open_file(&source->session.source, path, source->options.symfs, error);
	return opened(result, source, err);
}

int rtit_source__open_raw(struct rtit_source **result, const char *path,
			  const struct rtit_options *options, struct rtit_error *error)
{
	struct rtit_source *source = NULL;
	int err = new_source(&source, options, error);

	if (!err) {
		const struct rtit_options *own = &source->options;
		const struct cpu_model cpu = { own->family, own->model, own->stepping };

		err = source__open_raw(&source->session.source, path, &cpu, own->symfs, error);
	}
	return opened(result, source, err);
}

int rtit_source__open_process(struct rtit_source **result, int pid,
			      const struct rtit_options *options, struct rtit_error *error)
{
	const struct capture_options capture = { .pid = pid };
	struct rtit_source *source = NULL;
	int err = pid > 0 ? new_source(&source, options, error) :
			    error__set(error, EINVAL, "%d is not the ID of a process", pid);

	err = err   ?:
		      source__open_live(&source->session.source, NULL, &capture,
					source->options.symfs, error);
	return opened(result, source, err);
}

int rtit_source__add_code(struct rtit_source *source, const char *path, uint64_t offset,
			  uint64_t size, uint64_t address, struct rtit_error *error)
{
	return machine__add_raw(source__machine(source->session.source), path, offset,
				size ? offset + size : UINT64_MAX, address, error);
}

void rtit_source__stop(struct rtit_source *source)
{
	if (atomic_exchange(&source->stopped, true))
		source__abandon(source->session.source);
	else
		source__stop(source->session.source);
}

void rtit_source__close(struct rtit_source *source)
{
	if (source)
		session__close(&source->session);
	free(source);
}

static int start_reading(struct rtit_source *source, const struct rtit_totals *totals,
			 struct rtit_error *error)
{
	if (totals && totals->size < sizeof(totals->size))
		return error__set(error, EINVAL, "set rtit_totals.size to the struct's size");
	if (source->read)
		return error__set(error, EBUSY, "a source can be read only once; open it again");
	source->read = true;
	return 0;
}

static void give_totals(struct rtit_totals *out, const struct totals *totals)
{
	struct rtit_totals all = {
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

	if (!out)
		return;
	all.size = out->size;
	memset(out, 0, all.size);
	memcpy(out, &all, MIN(all.size, sizeof(all)));
}

struct packet_relay {
	struct packets_reader reader;
	int (*callback)(const struct rtit_packet *packet, void *context);
	void *context;
	int stop_value;
};

static void relay(struct packets_reader *reader, const struct rtit_packet *packet)
{
	struct packet_relay *to = container_of(reader, struct packet_relay, reader);

	to->stop_value = to->stop_value ?: to->callback(packet, to->context);
	reader->done = to->stop_value;
}

static void relay_packet(struct packets_reader *reader, const struct span *span, u64 offset,
			 const u8 *bytes, const struct packet *packet)
{
	relay(reader, &(struct rtit_packet){ packet__name(packet->type), bytes, packet->size,
					     offset, span->stream });
}

static void relay_note(struct packets_reader *reader, const struct span *span,
		       enum packets_note note)
{
	if (note == NOTE_LOST_TRACE)
		relay(reader, &(struct rtit_packet){ "GAP", NULL, 0, span->offset, span->stream });
}

int rtit_source__packets(struct rtit_source *source,
			 int (*callback)(const struct rtit_packet *packet, void *context),
			 void *context, struct rtit_error *error)
{
	struct packet_relay to = { { relay_packet, relay_note, false }, callback, context, 0 };
	int err = start_reading(source, NULL, error);

	err = err ?: packets__read(source->session.source, &to.reader, error);
	return err ?: to.stop_value;
}

struct branch_relay {
	struct itrace_reader reader;
	int (*callback)(const struct rtit_branch *branch, void *context);
	void *context;
	int stop_value;
};

static void relay_branch(struct itrace_reader *reader, const struct itrace_sample *sample)
{
	struct branch_relay *to = container_of(reader, struct branch_relay, reader);
	const struct flow_context *where = sample->context;
	const struct rtit_branch branch = {
		.from = sample->ip,
		.to = sample->to,
		.time = sample->time,
		.flags = sample->flags & PUBLIC_FLAGS,
		.cpu = where->cpu,
		.pid = where->task.pid,
		.tid = where->task.tid,
	};

	to->stop_value = to->stop_value ?: to->callback(&branch, to->context);
}

static bool wants_more(void *relay)
{
	return !((struct branch_relay *)relay)->stop_value;
}

int rtit_source__branches(struct rtit_source *source,
			  int (*callback)(const struct rtit_branch *branch, void *context),
			  void *context, struct rtit_totals *out, struct rtit_error *error)
{
	struct branch_relay to = { { .sample = relay_branch }, callback, context, 0 };
	const struct itrace_options options = { .branches = true };
	struct session *session = &source->session;
	struct analysis *itrace = NULL;
	struct totals totals = {};
	int err = start_reading(source, out, error);

	err = err ?: itrace__new(&itrace, source->session.source, &options, &to.reader, error);
	err = err ?: session__start(session, itrace, error);
	err = err ?: session__run(session, wants_more, &to, error);
	err = err ?: session__totals(session, &totals, error);
	totals.partial |= to.stop_value != 0;
	if (!err)
		give_totals(out, &totals);
	totals__free(&totals);
	return err ?: to.stop_value;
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

	session->threads = source->options.threads;
	err = err ?: session__start_profile(session, &options, error);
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

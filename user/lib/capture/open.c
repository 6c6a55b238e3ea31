// SPDX-License-Identifier: GPL-2.0
/* Builds the events' attributes from the options, and chooses the ring sizes. */
#include <stdio.h>
#include <sys/ioctl.h>
#include "capture/event.h"
#include "capture/filter.h"
#include "capture/internal.h"
#include "image/host.h"
#include "util/memory.h"

/* Rings shrink from the default down to these sizes, which an unprivileged user can always lock. */
#define LEAST_AUX_SIZE		BIT(17)
#define LEAST_DATA_SIZE		BIT(17)
#define LEAST_LOSSLESS_AUX_SIZE BIT(15)
#define WAKEUPS_A_LAP		4
#define MAX_AUX_WATERMARK	BIT(21) /* 2 ms at 1 GB/s */

/* Default buffers take at most this much together, and at most this share of all memory. */
#define MAX_AUX_TOTAL  BIT(30)
#define MEMORY_DIVISOR 8

static struct perf_event_attr common_attr(const struct capture_options *options)
{
	return (struct perf_event_attr){
		.size = sizeof(struct perf_event_attr),
		.sample_period = 1,
		.sample_type = CAPTURE_SAMPLE_TYPE,
		.sample_id_all = 1,
		.disabled = 1,
		.inherit = options->pid && !options->per_thread,
		.enable_on_exec = options->on_exec,
		.exclude_guest = 1,
		.watermark = 1,
	};
}

static struct perf_event_attr dummy_attr(const struct capture_options *options)
{
	struct perf_event_attr attr = common_attr(options);

	attr.type = PERF_TYPE_SOFTWARE;
	attr.config = PERF_COUNT_SW_DUMMY;
	attr.enable_on_exec = 0;
	attr.exclude_kernel = 1;
	attr.exclude_hv = 1;
	return attr;
}

static int add_event(struct capture *capture, struct event **event,
		     const struct perf_event_attr *attr, const char *name, struct rtit_error *error)
{
	*event = events__add(&capture->meta.events, attr);
	return !*event || event__set_name(*event, name) ? error__no_memory(error) : 0;
}

static int check_lossless(const struct capture *capture, const struct perf_event_attr *attr,
			  struct rtit_error *error)
{
	if (!capture->pmu.is_rtit)
		return error__set(
			error, EOPNOTSUPP,
			SAY_LOSSLESS
			" needs the rtit module, and %s cannot do it; run 'modprobe rtit' or 'insmod rtit.ko' as root",
			capture->pmu.name);
	if (!attr->exclude_kernel || !capture->options.pid || capture->options.snapshot)
		return error__set(
			error, EINVAL,
			SAY_LOSSLESS
			" is for the user mode of a process; leave out k, " SAY_NOT_LOSSLESS);
	if (capture->options.cpu_budget)
		return error__set(error, EINVAL,
				  "a CPU budget leaves trace out, so it cannot be lossless");
	if (capture->aux_size < LEAST_LOSSLESS_AUX_SIZE)
		return error__set(error, EINVAL,
				  SAY_LOSSLESS
				  " needs buffers of at least 32K; raise " SAY_AUX_SIZE);
	return 0;
}

/*
 * A CMD that rtit starts is held rather than lose trace, unless the event sets "lossless" itself.
 */
static bool holds_by_default(const struct capture *capture, const struct perf_event_attr *attr)
{
	const struct capture_options *options = &capture->options;
	struct rtit_error unused;

	return options->on_exec && !options->cpu_budget && options->consumer != CONSUMER_CURRENT &&
	       !(options->event && strcasestr(options->event, "lossless")) &&
	       !check_lossless(capture, attr, &unused);
}

static int add_trace(struct capture *capture, struct rtit_error *error)
{
	struct capture_options *options = &capture->options;
	struct perf_event_attr attr = common_attr(options);
	char name[sizeof(capture->pmu.name) + sizeof("//u")];
	int err = event__parse_trace(options->event, SYSFS, capture->aux_size, &capture->pmu, &attr,
				     error);

	if (err)
		return err;
	attr.read_format = CAPTURE_READ_FORMAT;
	if (options->freezable && capture->pmu.is_rtit)
		arc4random_buf(&attr.config2, sizeof(attr.config2));
	options->lossless |= attr.config1 & RTIT_CONFIG1_LOSSLESS;
	if (options->lossless)
		err = check_lossless(capture, &attr, error);
	capture->holds = options->lossless || holds_by_default(capture, &attr);
	if (capture->holds)
		attr.config1 |= RTIT_CONFIG1_LOSSLESS;
	snprintf(name, sizeof(name), "%s//u", capture->pmu.name);
	return err ?: add_event(capture, &capture->trace, &attr, options->event ?: name, error);
}

/* Sideband has separate events, so that it continues while the trace is stopped. */
static int add_tracking(struct capture *capture, struct rtit_error *error)
{
	struct perf_event_attr attr = dummy_attr(&capture->options), kernel = attr;
	int err;

	attr.mmap = 1;
	attr.mmap2 = 1;
	attr.build_id = 1;
	attr.comm = 1;
	attr.comm_exec = 1;
	attr.task = 1;
	attr.context_switch = 1;
	err = add_event(capture, &capture->tracking, &attr, "dummy:u", error);
	if (err || capture->trace->attr.exclude_kernel)
		return err;
	kernel.inherit = 0;
	kernel.text_poke = 1;
	kernel.ksymbol = 1;
	return add_event(capture, &capture->kernel_tracking, &kernel, "dummy:u", error);
}

static int add_sampling(struct capture *capture, struct rtit_error *error)
{
	struct perf_event_attr attr = common_attr(&capture->options);
	const char *spec = capture->options.sample;

	if (!spec)
		return 0;
	attr.sample_type |= PERF_SAMPLE_PERIOD;
	attr.exclude_user = capture->trace->attr.exclude_user;
	attr.exclude_kernel = capture->trace->attr.exclude_kernel;
	return event__parse_sample(spec, SYSFS, &attr, error) ?:
		       add_event(capture, &capture->sampling, &attr, spec, error);
}

static int add_filters(struct capture *capture, struct rtit_error *error)
{
	u32 ranges = pmu__cap(&capture->pmu, "ip_filtering") ?
			     pmu__cap(&capture->pmu, "num_address_ranges") :
			     0;
	struct filters filters;
	int err;

	if (!capture->options.filter)
		return 0;
	err = filters__parse(&filters, capture->options.filter, capture->options.pid, error);
	capture->meta.filter = filters.text;
	if (err)
		return err;
	if (filters.count > ranges)
		return error__set(error, EOPNOTSUPP,
				  SAY_FILTER
				  " has %u ranges, and this processor takes %u; give fewer",
				  filters.count, ranges);
	if (filters.of_files && !capture->options.pid)
		return error__set(
			error, EOPNOTSUPP,
			"the kernel filters by file only within a process; trace " SAY_A_PROCESS);
	if (filters.of_kernel && capture->trace->attr.exclude_kernel)
		return error__set(
			error, EINVAL,
			"a filter with no @ FILE is in the kernel, which is not traced; add the file, "
			"or " SAY_EVENT " %s//k",
			capture->pmu.name);
	return 0;
}

static void set_watermarks(struct capture *capture)
{
	vec_for_each(event, &capture->meta.events.all)
		(*event)->attr.wakeup_watermark = capture->data_size / WAKEUPS_A_LAP;
	if (!capture->options.snapshot)
		capture->trace->attr.aux_watermark = MIN(capture->aux_size / WAKEUPS_A_LAP,
							 MAX_AUX_WATERMARK);
}

static u64 growth(const struct capture *capture, size_t nr_rings)
{
	return (capture->aux_size - MIN(capture->aux_size, CAPTURE_BASE_AUX_SIZE)) * nr_rings;
}

void capture__size_rings(struct capture *capture, size_t nr_rings)
{
	u64 most = MIN(MAX_AUX_TOTAL, memory__total() / MEMORY_DIVISOR);
	struct quota *quota = capture->options.aux_quota;

	if (!capture->options.aux_size) {
		while (capture->aux_size > LEAST_AUX_SIZE && capture->aux_size * nr_rings > most)
			capture->aux_size /= 2;
		while (quota && growth(capture, nr_rings) &&
		       !quota__charge(quota, growth(capture, nr_rings)))
			capture->aux_size /= 2;
		capture->aux_charge = quota ? growth(capture, nr_rings) : 0;
	}
	set_watermarks(capture);
}

static bool shrink(struct capture *capture)
{
	bool aux = !capture->options.aux_size && capture->aux_size > LEAST_AUX_SIZE;
	bool data = capture->data_size > LEAST_DATA_SIZE &&
		    !(aux && capture->aux_size > CAPTURE_BASE_AUX_SIZE);

	capture->aux_size >>= aux;
	capture->data_size >>= data;
	return aux || data;
}

/* The kernel may be unable to hold a task, or we may lack the permission. */
static bool give_up_holding(struct capture *capture, int err)
{
	if (!capture->holds || capture->options.lossless || (err != -EOPNOTSUPP && err != -EPERM))
		return false;
	capture->holds = false;
	capture->trace->attr.config1 &= ~RTIT_CONFIG1_LOSSLESS;
	return true;
}

static int attach_as_big_as_allowed(struct capture *capture, struct rtit_error *error)
{
	bool no_room;
	int err;

	do {
		capture__detach(capture);
		err = capture__attach(capture, &no_room, error);
	} while (err && (no_room ? shrink(capture) : give_up_holding(capture, err)));
	return err;
}

static struct tsc_conversion read_clock(const struct perf_event_mmap_page *page)
{
	struct tsc_conversion time;
	u32 sequence;

	do {
		sequence = __atomic_load_n(&page->lock, __ATOMIC_ACQUIRE);
		time = (struct tsc_conversion){};
		if (page->cap_user_time_zero)
			time = (struct tsc_conversion){ page->time_zero, page->time_mult,
							page->time_shift };
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
	} while (sequence & 1 || sequence != __atomic_load_n(&page->lock, __ATOMIC_ACQUIRE));
	return time;
}

static void fill_in_meta(struct capture *capture)
{
	const struct capture_options *options = &capture->options;
	struct meta *meta = &capture->meta;

	meta->has_trace = true;
	meta->pmu_type = capture->pmu.type;
	meta->time = read_clock(capture->rings.items[0].page);
	meta->snapshot = options->snapshot;
	meta->per_cpu = !options->per_thread;
	meta->event_trace = pmu__cap(&capture->pmu, "event_trace");
	meta->pmu_info = capture->pmu.info;
	meta->has_pmu_info = true;
	meta->monotonic_offset = host__monotonic_offset(&meta->time);
	if (meta->per_cpu && meta__is_timed(meta))
		meta->switches = options->pid ? SWITCHES_OF_TASKS : SWITCHES_CPU_WIDE;
	else if (meta->per_cpu)
		capture__doubt(capture,
			       "without %s, the threads on a CPU cannot be told apart; "
			       "use " SAY_PER_THREAD,
			       meta->time.mult ? "TSC packets" : "a stable TSC");
}

static void enable(const struct capture *capture, bool trace)
{
	vec_for_each(opened, &capture->opened)
		if (trace ==
		    (opened->event == capture->trace || opened->event == capture->sampling))
			ioctl(opened->fd, PERF_EVENT_IOC_ENABLE, 0);
}

int capture__open(struct capture *capture, const struct capture_options *options,
		  struct rtit_error *error)
{
	int err;

	memset(capture, 0, sizeof(*capture));
	pthread_mutex_init(&capture->lock, NULL);
	capture->options = *options;
	/* A thread ID selects its whole process. */
	if (options->pid)
		capture->options.pid = proc__status_field(options->pid, "\nTgid:") ?: options->pid;
	capture->data_size = CAPTURE_DATA_SIZE;
	capture->aux_size = options->aux_size ? CAPTURE_MIN_AUX_SIZE :
			    options->snapshot ? CAPTURE_BASE_AUX_SIZE :
						CAPTURE_DEFAULT_AUX_SIZE;
	while (capture->aux_size < MIN(options->aux_size, CAPTURE_MAX_AUX_SIZE))
		capture->aux_size *= 2;

	err = add_trace(capture, error) ?: add_tracking(capture, error);
	if (!err)
		err = add_sampling(capture, error) ?: add_filters(capture, error);
	if (!err)
		err = attach_as_big_as_allowed(capture, error);
	if (err)
		return err;
	capture->poll_fds = calloc(capture->rings.len + 1, sizeof(*capture->poll_fds));
	capture->scratch = malloc(PERF_MAX_RECORD_SIZE);
	if (!capture->poll_fds || !capture->scratch)
		return error__no_memory(error);
	fill_in_meta(capture);
	return 0;
}

int capture__track(struct capture *capture)
{
	enable(capture, false);
	return capture__find_newborns(capture);
}

void capture__start(struct capture *capture)
{
	/* Do it twice, since a thread that is being forked may inherit the old state. */
	for (int i = 0; i < 2; i++) {
		enable(capture, false);
		if (!capture->options.on_exec)
			enable(capture, true);
	}
}

void capture__close(struct capture *capture)
{
	capture__detach(capture);
	vec_free(&capture->pids);
	vec_free(&capture->left_out);
	free(capture->poll_fds);
	free(capture->scratch);
	meta__free(&capture->meta);
	pmu__close(&capture->pmu);
}

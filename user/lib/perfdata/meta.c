// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <errno.h>
#include <sys/random.h>
#include "image/host.h"
#include "perfdata/meta.h"
#include "util/parse.h"

#define MAX_TIME_SHIFT 32
#define MAX_VDSOS      8

int meta__add_event(struct meta *meta, struct cursor attr, struct cursor ids)
{
	struct perf_event_attr copy = {};
	struct event *event;
	int err = 0;

	if (attr.left < PERF_ATTR_SIZE_VER0 || ids.overrun || meta->events.all.len >= MAX_EVENTS)
		return -EBADMSG;
	cursor__copy(&attr, &copy, MIN(attr.left, sizeof(copy)));
	event = events__add(&meta->events, &copy);
	if (!event)
		return -ENOMEM;
	while (!err && ids.left >= sizeof(u64))
		err = events__add_id(&meta->events, event, cursor__get(&ids, u64));
	return err;
}

static int read_attr_record(struct meta *meta, struct cursor body)
{
	struct cursor start = body, attr;

	cursor__take(&start, offsetof(struct perf_event_attr, size));
	attr = cursor__split(&body, cursor__get(&start, u32) ?: PERF_ATTR_SIZE_VER0);
	return meta__add_event(meta, attr, body);
}

int meta__add_file(struct meta *meta, const char *path, const struct build_id *id)
{
	char *copy = strdup(path);
	struct known_file *file = copy ? vec_push(&meta->files) : NULL;

	if (!file) {
		free(copy);
		return -ENOMEM;
	}
	*file = (struct known_file){ copy, *id };
	return 0;
}

static int read_build_id(struct meta *meta, u16 misc, struct cursor body)
{
	struct perf_build_id entry = cursor__get(&body, struct perf_build_id);
	u16 mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct build_id id = { .size = BUILD_ID_MAX };
	const char *path = cursor__string(&body);

	if (misc & PERF_RECORD_MISC_BUILD_ID_SIZE)
		id.size = entry.size;
	if (body.overrun || id.size > BUILD_ID_MAX)
		return -EBADMSG;
	if (mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER)
		return 0;
	memcpy(id.bytes, entry.bytes, id.size);
	return meta__add_file(meta, path, &id);
}

static int read_build_ids(struct meta *meta, struct cursor data)
{
	int err = 0;

	while (!err && data.left) {
		struct perf_event_header header = cursor__get(&data, struct perf_event_header);

		err = read_build_id(meta, header.misc,
				    cursor__split(&data, header.size - sizeof(header)));
	}
	return err;
}

/* In a feature, a string has its padded size before it. */
static const char *get_sized_string(struct cursor *data)
{
	struct cursor field = cursor__split(data, cursor__get(data, u32));
	const char *string = cursor__string(&field);

	data->overrun |= field.overrun;
	return string;
}

/* "GenuineIntel,6,78,3" */
static int read_cpuid(struct meta *meta, struct cursor data)
{
	char *copy = strdup(get_sized_string(&data)), *rest = copy;
	u8 *fields[] = { &meta->pmu_info.x86_family, &meta->pmu_info.x86_model,
			 &meta->pmu_info.x86_step };
	u64 value;

	if (!copy)
		return -ENOMEM;
	strsep(&rest, ",");
	for (size_t i = 0; rest && i < ARRAY_SIZE(fields) && !meta->has_pmu_info; i++)
		if (parse__number(strsep(&rest, ","), &value))
			*fields[i] = value;
	free(copy);
	return data.overrun ? -EBADMSG : 0;
}

static int name_event(struct meta *meta, u64 id, const char *name)
{
	struct event *event = map__get(&meta->events.by_id, id);

	return event ? event__set_name(event, name) : 0;
}

static int read_event_names(struct meta *meta, struct cursor data)
{
	u32 count = cursor__get(&data, u32);
	u32 attr_size = cursor__get(&data, u32);
	int err = 0;

	while (!err && !data.overrun && count--) {
		struct cursor ids;
		const char *name;
		u64 nr_ids;

		cursor__take(&data, attr_size);
		nr_ids = cursor__get(&data, u32);
		name = get_sized_string(&data);
		ids = cursor__split(&data, nr_ids * sizeof(u64));
		if (ids.left)
			err = name_event(meta, cursor__get(&ids, u64), name);
	}
	return data.overrun ? -EBADMSG : err;
}

int meta__read_feature(struct meta *meta, u64 feature, struct cursor data)
{
	switch (feature) {
	case HEADER_BUILD_ID:
		return read_build_ids(meta, data);
	case HEADER_OSRELEASE:
		snprintf(meta->release, sizeof(meta->release), "%s", get_sized_string(&data));
		return 0;
	case HEADER_CPUID:
		return read_cpuid(meta, data);
	case HEADER_EVENT_DESC:
		return read_event_names(meta, data);
	default:
		return 0;
	}
}

static int read_event_update(struct meta *meta, struct cursor body)
{
	u64 what = cursor__get(&body, u64);
	u64 id = cursor__get(&body, u64);
	const char *name;

	if (what != PERF_EVENT_UPDATE_NAME)
		return 0;
	name = cursor__string(&body);
	return body.overrun ? -EBADMSG : name_event(meta, id, name);
}

static int read_filter(struct meta *meta, struct cursor *body, u64 length)
{
	struct cursor field;

	if (!length)
		return 0;
	if (length >= body->left)
		return -EBADMSG;
	field = cursor__split(body, roundup(length + 1, PERF_ALIGNMENT));
	meta->filter = strdup(cursor__string(&field));
	return !meta->filter ? -ENOMEM : field.overrun ? -EBADMSG : 0;
}

static int read_auxtrace_info(struct meta *meta, struct cursor body)
{
	u64 values[INTEL_PT_NR_VALUES] = {};
	int err;

	if (meta->has_trace || (u32)cursor__get(&body, u64) != PERF_AUXTRACE_INTEL_PT)
		return 0;
	if (body.left < (INTEL_PT_PER_CPU_MMAPS + 1) * sizeof(u64))
		return -EBADMSG;
	cursor__copy(&body, values, MIN(body.left, sizeof(values)));
	if (values[INTEL_PT_CAP_USER_TIME_ZERO]) {
		if (values[INTEL_PT_TIME_SHIFT] > MAX_TIME_SHIFT)
			return -EBADMSG;
		meta->time.shift = values[INTEL_PT_TIME_SHIFT];
		meta->time.mult = values[INTEL_PT_TIME_MULT];
		meta->time.zero = values[INTEL_PT_TIME_ZERO];
	}
	meta->pmu_type = values[INTEL_PT_PMU_TYPE];
	meta->switches = values[INTEL_PT_HAVE_SCHED_SWITCH];
	meta->snapshot = values[INTEL_PT_SNAPSHOT_MODE];
	meta->per_cpu = values[INTEL_PT_PER_CPU_MMAPS];
	if (!meta->has_pmu_info) {
		meta->pmu_info.x86_tsc_to_art_numerator = values[INTEL_PT_TSC_CTC_N];
		meta->pmu_info.x86_tsc_to_art_denominator = values[INTEL_PT_TSC_CTC_D];
		meta->pmu_info.x86_tsc_max_nonturbo_ratio = values[INTEL_PT_MAX_NONTURBO_RATIO];
	}
	err = read_filter(meta, &body, values[INTEL_PT_FILTER_STR_LEN]);
	meta->event_trace = cursor__get(&body, u64);
	meta->has_trace = !err;
	return err;
}

int meta__add_vdso(struct meta *meta, const void *image, size_t size)
{
	struct meta_vdso *vdso;
	void *bytes;

	if (!size || meta->vdsos.len >= MAX_VDSOS)
		return -EBADMSG;
	bytes = malloc(size);
	vdso = bytes ? vec_push(&meta->vdsos) : NULL;
	if (!vdso) {
		free(bytes);
		return -ENOMEM;
	}
	*vdso = (struct meta_vdso){ memcpy(bytes, image, size), size };
	return 0;
}

static int read_note(struct meta *meta, struct cursor body)
{
	struct note_header header = cursor__get(&body, struct note_header);
	struct cursor data = cursor__split(&body, header.size);

	if (memcmp(header.magic, NOTE_MAGIC, sizeof(header.magic)) != 0 ||
	    header.version != NOTE_VERSION)
		return 0;
	switch (header.kind) {
	case NOTE_PMU_INFO:
		meta->has_pmu_info = true;
		return pmu_info__parse(&meta->pmu_info, data.at, data.left);
	case NOTE_VDSO:
		return meta__add_vdso(meta, data.at, data.left);
	case NOTE_MONOTONIC_OFFSET:
		meta->monotonic_offset = cursor__get(&data, s64);
		break;
	case NOTE_MARK:
		meta->mark = cursor__get(&data, struct trigger_mark);
		meta->mark.text[MARK_TEXT_SIZE - 1] = '\0';
		meta->has_mark = !data.overrun;
		break;
	case NOTE_RECORDING_ID:
		meta->recording = cursor__get(&data, struct recording_id);
		break;
	case NOTE_STACK:
		return stack_notes__add(&meta->stacks, data.at, data.left);
	case NOTE_OMISSIONS:
		meta->omissions = cursor__get(&data, struct omissions);
		break;
	default:
		break;
	}
	return data.overrun ? -EBADMSG : 0;
}

int meta__read_record(struct meta *meta, const struct record *record)
{
	struct cursor body = record->body;
	u64 feature;

	switch (record->type) {
	case PERF_RECORD_HEADER_ATTR:
		return read_attr_record(meta, body);
	case PERF_RECORD_HEADER_EVENT_TYPE:
		return read_note(meta, body);
	case PERF_RECORD_HEADER_BUILD_ID:
		return read_build_id(meta, record->misc, body);
	case PERF_RECORD_AUXTRACE_INFO:
		return read_auxtrace_info(meta, body);
	case PERF_RECORD_EVENT_UPDATE:
		return read_event_update(meta, body);
	case PERF_RECORD_HEADER_FEATURE:
		feature = cursor__get(&body, u64);
		return meta__read_feature(meta, feature, body);
	default:
		return 0;
	}
}

int meta__add_host(struct meta *meta, bool kernel)
{
	static const unsigned int bits[] = { 64, 32 };
	struct build_id id;
	int err = getrandom(&meta->recording, sizeof(meta->recording), 0) < 0 ? -errno : 0;

	for (size_t i = 0; !err && i < ARRAY_SIZE(bits); i++) {
		struct vdso_image image;

		if (host__vdso(bits[i], &image))
			continue;
		err = meta__add_vdso(meta, image.bytes, image.size);
		free(image.bytes);
	}
	if (!err && kernel && !host__kernel_build_id(&id))
		err = meta__add_file(meta, PERF_KERNEL_NAME, &id);
	return err;
}

const struct event *meta__trace_event(const struct meta *meta)
{
	vec_for_each(event, &meta->events.all)
		if (meta->has_trace && (*event)->attr.type == meta->pmu_type)
			return *event;
	return NULL;
}

bool meta__is_timed(const struct meta *meta)
{
	const struct perf_event_attr *attr = &meta__trace_event(meta)->attr;

	return meta->time.mult && attr->config & PT_CONFIG_TSC_EN &&
	       attr->sample_type & PERF_SAMPLE_TIME;
}

/* As in perf, the letters name what is not excluded, and are omitted for the defaults. */
static void name_modifiers(const struct perf_event_attr *attr, char *text, size_t size)
{
	bool ring = attr->exclude_kernel || attr->exclude_user || attr->exclude_hv;
	bool side = attr->exclude_host || attr->exclude_guest == ring;

	snprintf(text, size, ":%s%s%s%s%s", ring && !attr->exclude_kernel ? "k" : "",
		 ring && !attr->exclude_user ? "u" : "", ring && !attr->exclude_hv ? "h" : "",
		 side && !attr->exclude_host ? "H" : "", side && !attr->exclude_guest ? "G" : "");
	if (!text[1])
		text[0] = '\0';
}

void meta__trace_config(const struct meta *meta, struct trace_config *config)
{
	const struct perf_event_attr *attr = &meta__trace_event(meta)->attr;
	const struct rtit_pmu_info *info = &meta->pmu_info;

	*config = (struct trace_config){
		.cpu = { info->x86_family, info->x86_model, info->x86_step },
		.time = meta->time,
		.tsc_art_numerator = info->x86_tsc_to_art_numerator,
		.tsc_art_denominator = info->x86_tsc_to_art_denominator,
		.max_nonturbo_ratio = info->x86_tsc_max_nonturbo_ratio,
		.mtc_period = (attr->config & PT_CONFIG_MTC_FREQ) >> PT_CONFIG_MTC_FREQ_SHIFT,
		.tsc = attr->config & PT_CONFIG_TSC_EN,
		.mtc = attr->config & PT_CONFIG_MTC_EN,
		.cyc = attr->config & PT_CONFIG_CYC_EN,
		.no_branch = attr->config & PT_CONFIG_PASSTHROUGH &&
			     !(attr->config & PT_CONFIG_BRANCH_EN),
		.no_tnt = attr->config & PT_CONFIG_DIS_TNT,
		.no_retcomp = attr->config & PT_CONFIG_DIS_RETC,
		.event_trace = meta->event_trace,
		.kernel = !attr->exclude_kernel,
		.probed = meta->has_mark,
		.probe_ip = meta->has_mark && meta->mark.kind != TRIGGER_CRASH ? meta->mark.ip : 0,
	};
	name_modifiers(attr, config->modifiers, sizeof(config->modifiers));
	vec_for_each(event, &meta->events.all)
		config->name_width = MAX(config->name_width, strnlen(event__name(*event), 256));
}

void meta__free(struct meta *meta)
{
	events__free(&meta->events);
	free(meta->filter);
	vec_for_each(vdso, &meta->vdsos)
		free(vdso->bytes);
	vec_free(&meta->vdsos);
	vec_for_each(file, &meta->files)
		free(file->path);
	vec_free(&meta->files);
	stack_notes__free(&meta->stacks);
}

// SPDX-License-Identifier: GPL-2.0
#include <cpuid.h>
#include <ctype.h>
#include <dirent.h>
#include <stdio.h>
#include <string.h>
#include "capture/pmu.h"
#include "util/file.h"
#include "util/parse.h"

#define DEVICES		     "/bus/event_source/devices"
#define CPUID_7_EBX_INTEL_PT BIT(25)
#define TEXT_SIZE	     128
#define MAX_NOTE_SIZE	     4096

/* Returns a negative errno if the file cannot be read, or -EBADMSG. */
static int read_number(const struct pmu *pmu, const char *name, u64 *value)
{
	char text[TEXT_SIZE];
	ssize_t size = file__read(text, sizeof(text), "%s/%s", pmu->dir, name);

	if (size < 0)
		return size;
	return parse__number(text, value) ? 0 : -EBADMSG;
}

int pmu__open(struct pmu *pmu, const char *sysfs, const char *name)
{
	u64 type = 0;
	int err;

	memset(pmu, 0, sizeof(*pmu));
	snprintf(pmu->name, sizeof(pmu->name), "%s", name);
	for (char *c = pmu->name; *c; c++)
		*c = (char)tolower((u8)*c);
	snprintf(pmu->dir, sizeof(pmu->dir), "%s" DEVICES "/%s", sysfs, pmu->name);
	err = read_number(pmu, "type", &type);
	pmu->type = type;
	return err == -ENOTDIR ? -ENOENT : err;
}

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

static int list_dir(const struct pmu *pmu, const char *name, struct dirent ***entries)
{
	char path[PATH_MAX + NAME_MAX];

	*entries = NULL;
	snprintf(path, sizeof(path), "%s/%s", pmu->dir, name);
	return scandir(path, entries, is_visible, alphasort);
}

static int bad_file(const struct pmu *pmu, const char *dir, const char *name, int err,
		    struct rtit_error *error)
{
	if (err == -ENOMEM)
		return error__no_memory(error);
	return error__set(error, -err, "cannot use %s/%s%s: %s; check that it is a PT driver's own",
			  pmu->dir, dir, name,
			  err == -EBADMSG ? "it is malformed" : strerror(-err));
}

static int add_cap(struct pmu *pmu, const char *name, u32 value)
{
	struct pmu_cap *cap = vec_push(&pmu->caps);

	if (!cap)
		return -ENOMEM;
	snprintf(cap->name, sizeof(cap->name), "%s", name);
	cap->value = value;
	return 0;
}

/* The files hold hexadecimal with no prefix. */
static int read_cap(struct pmu *pmu, const char *name)
{
	char text[TEXT_SIZE], *start, *end;
	ssize_t size = file__read(text, sizeof(text), "%s/caps/%s", pmu->dir, name);
	u64 value;

	if (size < 0)
		return size;
	start = parse__trim(text);
	value = strtoull(start, &end, 16);
	return end == start || *end || value > UINT32_MAX ? -EBADMSG : add_cap(pmu, name, value);
}

static const struct pmu_cap *find_cap(const struct pmu *pmu, const char *name)
{
	vec_for_each(cap, &pmu->caps)
		if (!strcmp(cap->name, name))
			return cap;
	return NULL;
}

static int compare_caps(const void *one, const void *other)
{
	const struct pmu_cap *a = one, *b = other;

	return strcmp(a->name, b->name);
}

static int read_caps(struct pmu *pmu, struct rtit_error *error)
{
	struct dirent **entries;
	int count = list_dir(pmu, "caps", &entries), err = 0;

	for (int i = 0; i < count; i++) {
		if (!err) {
			err = read_cap(pmu, entries[i]->d_name);
			if (err)
				bad_file(pmu, "caps/", entries[i]->d_name, err, error);
		}
		free(entries[i]);
	}
	free(entries);
	if (err)
		return err;
	if (!find_cap(pmu, "event_trace") && add_cap(pmu, "event_trace", 0))
		return error__no_memory(error);
	qsort(pmu->caps.items, pmu->caps.len, sizeof(*pmu->caps.items), compare_caps);
	return 0;
}

/* Build the pmu_info from CPUID and sysfs, for a driver that does not export the note. */
static void synthesize_info(struct pmu *pmu)
{
	struct rtit_pmu_info *info = &pmu->info;
	char text[TEXT_SIZE], *rest = text;
	u32 eax = 0, ebx, ecx, edx;
	u64 value, other;

	pmu_info__init(info);
	__get_cpuid(1, &eax, &ebx, &ecx, &edx);
	info->x86_step = eax & 0xf;
	info->x86_model = eax >> 4 & 0xf;
	info->x86_family = eax >> 8 & 0xf;
	if (info->x86_family >= 6)
		info->x86_model |= (eax >> 16 & 0xf) << 4;
	if (info->x86_family == 0xf)
		info->x86_family += eax >> 20 & 0xff;

	if (!read_number(pmu, "max_nonturbo_ratio", &value))
		info->x86_tsc_max_nonturbo_ratio = value;
	file__read(text, sizeof(text), "%s/tsc_art_ratio", pmu->dir);
	if (parse__number(strsep(&rest, ":"), &value) && rest && parse__number(rest, &other)) {
		info->x86_tsc_to_art_numerator = value;
		info->x86_tsc_to_art_denominator = other;
	}
}

static int read_info(struct pmu *pmu, struct rtit_error *error)
{
	char note[MAX_NOTE_SIZE + 1];
	ssize_t size = file__read(note, sizeof(note), "%s/pmu_info", pmu->dir);
	int err;

	if (size == -ENOENT) {
		synthesize_info(pmu);
		return 0;
	}
	pmu->is_rtit = true;
	err = size < 0 ? (int)size : pmu_info__parse(&pmu->info, note, size);
	return err ? bad_file(pmu, "", "pmu_info", err, error) : 0;
}

static bool processor_has_pt(void)
{
	u32 eax, ebx, ecx, edx;

	return __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) && ebx & CPUID_7_EBX_INTEL_PT;
}

static int explain_absence(const char *sysfs, const char *name, struct rtit_error *error)
{
	if (strcmp(sysfs, SYSFS) != 0)
		return error__set(error, ENODEV,
				  "there is no PMU %s under %s" DEVICES
				  "; name a copy of /sys from a machine with Intel PT",
				  name ?: PMU_RTIT " or " PMU_INTEL_PT, sysfs);
	if (!processor_has_pt())
		return error__set(
			error, ENODEV,
			"this processor has no Intel PT, or a hypervisor hides it; trace on an Intel machine from Broadwell on, or on the emulated one (make demo). "
			"Stored traces decode anywhere" SAY_WITH_INPUT);
	if (name && strcasecmp(name, PMU_RTIT) != 0)
		return error__set(error, ENODEV,
				  "there is no PMU %s; 'rtit caps' shows the one in use", name);
	return error__set(
		error, ENODEV,
		"the rtit module is not loaded%s; run 'modprobe rtit' or 'insmod rtit.ko' as root",
		name ? "" : ", and the kernel has no intel_pt driver");
}

int pmu__open_pt(struct pmu *pmu, const char *sysfs, const char *name, struct rtit_error *error)
{
	int err = pmu__open(pmu, sysfs, name ?: PMU_RTIT);

	if (err == -ENOENT && !name)
		err = pmu__open(pmu, sysfs, PMU_INTEL_PT);
	if (err == -ENOENT)
		return explain_absence(sysfs, name, error);
	if (err)
		return bad_file(pmu, "", "type", err, error);
	err = read_caps(pmu, error) ?: read_info(pmu, error);
	if (!err && !pmu->is_rtit && strcmp(pmu->name, PMU_RTIT) != 0 &&
	    strcmp(pmu->name, PMU_INTEL_PT) != 0)
		return error__set(error, ENODEV,
				  "the PMU %s is not Intel PT; name " PMU_RTIT " or " PMU_INTEL_PT,
				  pmu->name);
	return err;
}

void pmu__close(struct pmu *pmu)
{
	vec_free(&pmu->caps);
}

u32 pmu__cap(const struct pmu *pmu, const char *name)
{
	const struct pmu_cap *cap = find_cap(pmu, name);

	return cap ? cap->value : 0;
}

static __u64 *find_word(struct perf_event_attr *attr, const char *name)
{
	if (!strcmp(name, "config"))
		return &attr->config;
	if (!strcmp(name, "config1"))
		return &attr->config1;
	return strcmp(name, "config2") ? NULL : &attr->config2;
}

int pmu__set_field(const struct pmu *pmu, struct perf_event_attr *attr, const char *name, u64 value)
{
	char text[TEXT_SIZE], *bits = text;
	__u64 *word = find_word(attr, name);
	bool in_field[64] = {};

	if (word) {
		*word = value;
		return 0;
	}
	/* "config:14-17" */
	file__read(text, sizeof(text), "%s/format/%s", pmu->dir, name);
	word = find_word(attr, strsep(&bits, ":"));
	if (!word || !bits || !parse__list(bits, in_field, ARRAY_SIZE(in_field)))
		return -ENOENT;
	for (size_t bit = 0; bit < ARRAY_SIZE(in_field); bit++) {
		if (!in_field[bit])
			continue;
		*word = (*word & ~BIT(bit)) | (value & 1) << bit;
		value >>= 1;
	}
	return value ? -ERANGE : 0;
}

void pmu__list_fields(const struct pmu *pmu, char *list, size_t size)
{
	struct dirent **entries;
	int count = list_dir(pmu, "format", &entries);

	list[0] = '\0';
	for (int i = 0; i < count; i++) {
		size_t used = strlen(list);

		snprintf(list + used, size - used, "%s%s", i ? ", " : "", entries[i]->d_name);
		free(entries[i]);
	}
	free(entries);
}

int pmu__max_precise(const char *sysfs)
{
	/* A hybrid processor has cpu_core and cpu_atom in place of cpu. */
	static const char *const cores[] = { "cpu_core", "cpu" };
	char text[TEXT_SIZE];
	u64 value;

	for (size_t i = 0; i < ARRAY_SIZE(cores); i++) {
		file__read(text, sizeof(text), "%s" DEVICES "/%s/caps/max_precise", sysfs,
			   cores[i]);
		if (parse__number(text, &value) && value <= INT_MAX)
			return (int)value;
	}
	return -1;
}

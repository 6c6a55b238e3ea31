// SPDX-License-Identifier: GPL-2.0
/* What the driver reports about the processor, and which events it accepts. */
#include <cpuid.h>
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>

#include "lib/harness.h"

#define SWEEP	  2000
#define SWEEP_RUN 40

struct leaf {
	unsigned int eax, ebx, ecx, edx;
};

static struct leaf leaf(unsigned int number, unsigned int subleaf)
{
	struct leaf result = {};

	__get_cpuid_count(number, subleaf, &result.eax, &result.ebx, &result.ecx, &result.edx);
	return result;
}

/* The bits that every CPU has. The counts in EAX are the same on every processor so far. */
static struct leaf common_pt_leaf(unsigned int subleaf)
{
	struct leaf all = { ~0U, ~0U, ~0U, ~0U };

	for (int i = 0; i < cpu_count(); i++) {
		struct leaf own;

		move_to(0, cpu_at(i));
		own = leaf(0x14, subleaf);
		all = (struct leaf){ all.eax & own.eax, all.ebx & own.ebx, all.ecx & own.ecx, 0 };
	}
	return all;
}

/*
 * intel_pt describes whichever core it was started on, so on a hybrid processor it may have more.
 */
static bool is_hybrid(void)
{
	return leaf(7, 0).edx & 1 << 15;
}

TEST_F(rtit, caps_follow_cpuid)
{
	struct leaf first = common_pt_leaf(0), second = common_pt_leaf(1);

	REQUIRE(cpu_count() == sysconf(_SC_NPROCESSORS_ONLN), "this process may not use every CPU");
	EXPECT_EQ(first.eax, cap("max_subleaf"));
	EXPECT_EQ(first.ebx & 0x1bf, cap("cr3_filtering") | cap("psb_cyc") << 1 |
					     cap("ip_filtering") << 2 | cap("mtc") << 3 |
					     cap("ptwrite") << 4 | cap("power_event_trace") << 5 |
					     cap("event_trace") << 7 | cap("tnt_disable") << 8);
	EXPECT_EQ(first.ecx & 0x8000000f, cap("topa_output") | cap("topa_multiple_entries") << 1 |
						  cap("single_range_output") << 2 |
						  cap("output_subsys") << 3 |
						  cap("payloads_lip") << 31);
	EXPECT_EQ(second.eax & 0xffff0007, cap("num_address_ranges") | cap("mtc_periods") << 16);
	EXPECT_EQ(second.ebx, cap("cycle_thresholds") | cap("psb_periods") << 16);
}

/* Check by byte offset, because the layout is the ABI. */
TEST_F(rtit, pmu_info_follows_cpuid)
{
	unsigned int signature = leaf(1, 0).eax;
	struct leaf tsc = leaf(0x15, 0);
	char text[PATH_MAX];
	uint32_t words[8];
	int fd;

	snprintf(text, sizeof(text), PMUS "/%s/pmu_info", driver_name());
	fd = open(text, O_RDONLY);
	ASSERT_EQ(24, read(fd, words, sizeof(words)));
	EXPECT_EQ(8U, words[0]);
	EXPECT_EQ(16U, words[1]);
	EXPECT_EQ((signature >> 8 & 15) + (signature >> 20 & 255), words[2] & 255);
	EXPECT_EQ((signature >> 4 & 15) | (signature >> 12 & 0xf0), words[2] >> 8 & 255);
	EXPECT_EQ(signature & 15, words[2] >> 16 & 255);
	EXPECT_EQ(tsc.ebx, words[3]);
	EXPECT_EQ(tsc.eax, words[4]);
	EXPECT_EQ(0U, words[5]);

	snprintf(text, sizeof(text), "%u", words[2] >> 24);
	EXPECT_STREQ(text, file_text(PMUS "/%s/max_nonturbo_ratio", driver_name()));
	snprintf(text, sizeof(text), "%u:%u", tsc.ebx, tsc.eax);
	EXPECT_STREQ(text, file_text(PMUS "/%s/tsc_art_ratio", driver_name()));
	EXPECT_EQ(4, pread(fd, &words[6], 8, 20));
	EXPECT_EQ(0U, words[6]);
}

static int compare_folder(struct __test_metadata *_metadata, const char *folder)
{
	char path[PATH_MAX];
	struct dirent *entry;
	int count = 0;
	DIR *dir;

	snprintf(path, sizeof(path), PMUS "/intel_pt/%s", folder);
	dir = opendir(path);
	while (dir && (entry = readdir(dir))) {
		const char *theirs, *ours;

		if (entry->d_type != DT_REG || !strcmp(entry->d_name, "type"))
			continue;
		theirs = file_text("%s/%s", path, entry->d_name);
		ours = file_text(PMUS "/rtit/%s/%s", folder, entry->d_name);
		if (theirs && ours && is_hybrid() && !strcmp(folder, "caps") &&
		    !(strtoul(ours, NULL, 16) & ~strtoul(theirs, NULL, 16)))
			theirs = ours;
		if (!theirs || !ours || strcmp(theirs, ours) != 0) {
			TH_LOG("%s/%s: %s, not %s", folder, entry->d_name, ours ?: "missing",
			       theirs ?: "unreadable");
			count = INT_MIN;
		}
		count++;
	}
	if (dir)
		closedir(dir);
	return count;
}

TEST_F(rtit, sysfs_includes_intel_pt)
{
	REQUIRE_IN_TREE();
	EXPECT_GE(compare_folder(_metadata, "caps"), 18);
	EXPECT_GE(compare_folder(_metadata, "format"), 14);
	EXPECT_GE(compare_folder(_metadata, "."), 2);
	EXPECT_STREQ("config1:0", file_text(PMUS "/rtit/format/lossless"));
}

/* Each bit alone, each value of each wide field, then seeded mixtures of a few fields. */
static uint64_t sweep_config(unsigned int i, unsigned short seed[3])
{
	static const int flags[] = { 0, 1, 4, 5, 9, 10, 11, 12, 13, 31, 55 };
	static const int fields[] = { 14, 19, 24 };
	uint64_t config = 0;

	if (i < 64)
		return 1ULL << i;
	if (i < 64 + 3 * 16)
		return (uint64_t)(i % 16) << fields[i / 16 - 4];
	for (size_t flag = 0; flag < ARRAY_SIZE(flags); flag++)
		config |= (uint64_t)(erand48(seed) < 0.25) << flags[flag];
	for (size_t field = 0; field < ARRAY_SIZE(fields); field++)
		if (erand48(seed) < 0.3)
			config |= (uint64_t)(erand48(seed) * 16) << fields[field];
	return config;
}

/* An idle event on another task keeps the PMU claimed, which makes each open quick. */
static void sweep(int type, uint64_t *configs, int *results)
{
	struct target idle = target_spawn(target_walk, 1, 0);
	struct perf_event_attr attr = trace_attr();
	unsigned short seed[3] = { 1, 2, 3 };
	int holder;

	attr.type = type;
	holder = event_open(&attr, idle.pid, -1, -1, 0);
	for (unsigned int i = 0; i < SWEEP; i++) {
		configs[i] = sweep_config(i, seed);
		attr.config = configs[i];
		results[i] = event_try(&attr, 0, -1);
	}
	close(holder);
	target_release(&idle);
	target_reap(&idle);
}

TEST_F(rtit, configs_judged_as_by_intel_pt)
{
	static int ours[SWEEP], theirs[SWEEP];
	static uint64_t configs[SWEEP];
	unsigned int thresholds = cap("cycle_thresholds");
	int accepted = 0;

	REQUIRE_IN_TREE();
	sweep((int)self->attr.type, configs, ours);
	sweep(in_tree_type(), configs, theirs);
	for (int i = 0; i < SWEEP; i++) {
		if (is_hybrid() && ours[i] == -EINVAL &&
		    !(thresholds & 1 << (configs[i] >> 19 & 15)))
			continue;
		if (ours[i] != theirs[i])
			TH_LOG("config %#lx", configs[i]);
		ASSERT_EQ(theirs[i], ours[i]);
		accepted += !ours[i];
	}
	TH_LOG("%d of %d accepted", accepted, SWEEP);
	EXPECT_GT(accepted, SWEEP / 100);
	EXPECT_LT(accepted, SWEEP / 2);
}

/* A value that the processor does not have makes the driver's WRMSR fault, and leaves no trace. */
TEST_F(rtit, accepted_configs_run)
{
	unsigned short seed[3] = { 4, 5, 6 };
	int runs = 0;

	for (unsigned int i = 0; i < 100 * SWEEP && runs < SWEEP_RUN; i++) {
		struct capture *capture;

		self->attr.config = sweep_config(i < 64 ? i : i + 48, seed);
		if (event_try(&self->attr, 0, -1))
			continue;
		move_to(0, cpu_at(runs % cpu_count()));
		capture = capture_start(&self->attr, 0, -1, 16);
		walk(10);
		capture_stop(capture);
		EXPECT_GE(capture->size, 16U);
		capture_free(capture);
		runs++;
	}
	EXPECT_EQ(SWEEP_RUN, runs);
}

TEST_F(rtit, unknown_config1_refused)
{
	self->attr.config1 = RTIT_CONFIG1_LOSSLESS << 1;
	EXPECT_EQ(-EINVAL, event_try(&self->attr, 0, -1));
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0
/* Kernel code from a kcore_dir, with pokes and generated code over time. */
#include "scene_fixture.h"

#define TEXT	UINT64_C(0xffffffff81000000)
#define MODULES UINT64_C(0xffffffffc0000000)

static const char kallsyms[] = "ffffffff81000000 T _text\n"
			       "ffffffff81000000 T startup\n"
			       "ffffffff81000100 t helper\n"
			       "ffffffff81000200 D some_data\n"
			       "ffffffffc0000100 t bpf_prog_kept\t[bpf]\n"
			       "ffffffffc0000000 t in_module\t[mod]\n";

/* A page of 'T' for the kernel and a page of 'M' for modules. */
static void use_copy(u64 anchor)
{
	struct sideband event = scene__mmap_event(SCENE_KERNEL, 0, TEXT, 4096,
						  "[kernel.kallsyms]_text");
	u8 page[4096];

	scene__begin_kcore((const u64[]){ TEXT, MODULES }, 2, 4096);
	scene__append("kcore", memset(page, 'T', sizeof(page)), sizeof(page));
	scene__append("kcore", memset(page, 'M', sizeof(page)), sizeof(page));
	scene__append("kallsyms", kallsyms, strlen(kallsyms));
	machine__set_kernel_dir(machine, ".");
	event.mmap.offset = anchor;
	scene__apply(event);
}

static void poke(u64 time, u64 address, const char *old, const char *new)
{
	scene__apply((struct sideband){
		.kind = SIDEBAND_TEXT_POKE,
		.time = time,
		.poke = { address, (const u8 *)old, (const u8 *)new, strlen(old), strlen(new) },
	});
}

static void ksymbol(u64 time, u64 address, const char *name, bool removed)
{
	scene__apply((struct sideband){
		.kind = SIDEBAND_KSYMBOL,
		.time = time,
		.ksymbol = { address, 16, name, removed },
	});
}

/* Eight bytes, joined from as many pieces as it takes. */
static const char *text_at(u64 time, u64 address)
{
	static char text[9];
	size_t size = 0;

	while (size < 8) {
		struct code code = scene__code(SCENE_KERNEL, time, address + size);
		size_t more = MIN(code.size, 8 - size);

		if (!code.bytes)
			break;
		memcpy(text + size, code.bytes, more);
		size += more;
	}
	text[size] = '\0';
	return text;
}

TEST_F(scene, code_and_names)
{
	use_copy(TEXT);
	EXPECT_STREQ("TTT", text_at(0, TEXT + 4093));
	EXPECT_STREQ("MMMMMMMM", text_at(0, MODULES));
	EXPECT_EQ(NULL, scene__code(SCENE_KERNEL, 0, TEXT + 4096).object);
	EXPECT_EQ(NULL, scene__code(SCENE_KERNEL, 0, 0x1000).object);
	EXPECT_EQ(NULL, scene__code(SCENE_KERNEL, 0, UINT64_MAX).object);
	EXPECT_STREQ("startup", scene__function(SCENE_KERNEL, 0, TEXT + 0xff));
	EXPECT_STREQ("helper", scene__function(SCENE_KERNEL, 0, TEXT + 0x1ff));
	EXPECT_STREQ("", scene__function(SCENE_KERNEL, 0, TEXT + 0x200));
	EXPECT_STREQ("in_module", scene__function(SCENE_KERNEL, 0, MODULES + 1));
	EXPECT_EQ(TEXT + 0x100, machine__kernel_symbol(machine, "helper"));
	EXPECT_EQ(0, machine__kernel_symbol(machine, "absent"));
}

/* The copy holds neither the old bytes nor the new, so it cannot matter when it was made. */
TEST_F(scene, pokes_hold_from_their_time_whatever_the_copy_has)
{
	use_copy(TEXT);
	poke(10, TEXT + 2, "o", "3");
	poke(20, TEXT + 1, "a3bcd", "VWXYZ");
	EXPECT_STREQ("TaobcdTT", text_at(9, TEXT));
	EXPECT_STREQ("Ta3bcdTT", text_at(10, TEXT));
	EXPECT_STREQ("TVWXYZTT", text_at(20, TEXT));
	EXPECT_STREQ("startup", scene__function(SCENE_KERNEL, 20, TEXT + 2));
	EXPECT_EQ(10, scene__view(SCENE_KERNEL, 9).until);
	EXPECT_NE(scene__view(SCENE_KERNEL, 9).id, scene__view(SCENE_KERNEL, 10).id);
	machine__forget(machine, 30);
	EXPECT_STREQ("TVWXYZTT", text_at(30, TEXT));
}

TEST_F(scene, generated_code)
{
	use_copy(TEXT);
	ksymbol(10, MODULES + 0x100, "bpf_prog_kept", false);
	ksymbol(20, MODULES + 0x100, "bpf_prog_kept", true);
	ksymbol(30, MODULES + 0x100, "bpf_prog_later", false);
	ksymbol(40, MODULES + 0x10000, "ftrace_trampoline", false);
	poke(41, MODULES + 0x10000, "", "fresh");

	EXPECT_STREQ("MMMMMMMM", text_at(10, MODULES + 0x100));
	EXPECT_STREQ("", text_at(30, MODULES + 0x100));
	EXPECT_STREQ("bpf_prog_later", scene__function(SCENE_KERNEL, 30, MODULES + 0x100));
	EXPECT_SAYS(scene__problem(SCENE_KERNEL, 30, MODULES + 0x100), "after its text was copied");
	EXPECT_STREQ("fresh", text_at(41, MODULES + 0x10000));
	EXPECT_STREQ("ftrace_trampoline", scene__function(SCENE_KERNEL, 41, MODULES + 0x10002));
}

TEST_F(scene, copy_of_another_boot_is_refused)
{
	use_copy(TEXT + 0x200000);
	EXPECT_STREQ("", text_at(0, TEXT));
	EXPECT_STREQ("", scene__function(SCENE_KERNEL, 0, TEXT));
	EXPECT_SAYS(scene__problem(SCENE_KERNEL, 0, TEXT), "another boot");
}

TEST_F(scene, missing_or_truncated_copy_is_reported)
{
	scene__mmap(SCENE_KERNEL, 0, MODULES, 4096, "[mod]");
	EXPECT_SAYS(scene__problem(SCENE_KERNEL, 0, TEXT), "--kcore");
	EXPECT_STREQ("[mod]", object__name(scene__code(SCENE_KERNEL, 0, MODULES).object));

	scene__machine(&(struct machine_options){});
	use_copy(TEXT);
	ASSERT_EQ(0, truncate("kcore", 5000));
	EXPECT_SAYS(scene__problem(SCENE_KERNEL, 0, MODULES), "truncated");
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0
/* The functions of stripped files, against what binutils says of them before they are stripped. */
#include <inttypes.h>
#include "scene_fixture.h"

static const char source[] = "static int hidden(int n) { return n * 3; }\n"
			     "int shown(int n) { return hidden(n) + 1; }\n"
			     "asm(\".globl label; .type label, @function; label: ret\");\n"
			     "static int after_label(int n) { return n - 1; }\n"
			     "int main(int argc) { return shown(after_label(argc)); }\n";

/* Make "full", and its stripped copy "prog". */
static void build(const char *compiler)
{
	unlink("main.c");
	scene__append("main.c", source, strlen(source));
	scene__run("%s -w -rdynamic -o full main.c && strip -o prog full", compiler);
}

static void load(struct __test_metadata *_metadata, const char *path)
{
	struct rtit_error error;

	scene__machine(&(struct machine_options){});
	ASSERT_EQ(0, machine__add_elf(machine, path, NULL, &error));
}

/* The function as nm lists it in "full", under the name that it has without a symbol. */
static struct symbol listed(const char *name)
{
	const char *line = scene__output("nm -S full | grep ' %s$'", name);
	static char unnamed[32];
	char *rest;
	u64 start = strtoull(line, &rest, 16);

	snprintf(unnamed, sizeof(unnamed), "prog+0x%" PRIx64, start);
	return (struct symbol){ start, start + strtoull(rest, NULL, 16), .name = unnamed };
}

static const char *function_at(u64 address)
{
	return scene__function(-1, 0, address);
}

TEST_F(scene, unwind_entries_give_the_functions_that_were_stripped)
{
	static const char *const compilers[] = { "gcc", "gcc -no-pie", "gcc -m32" };
	static const char *const statics[] = { "hidden", "after_label" };

	for (size_t i = 0; i < ARRAY_SIZE(compilers); i++) {
		build(compilers[i]);
		load(_metadata, "prog");
		for (size_t j = 0; j < ARRAY_SIZE(statics); j++) {
			const struct symbol function = listed(statics[j]);

			EXPECT_STRNE(function.name, function_at(function.start - 1));
			EXPECT_STREQ(function.name, function_at(function.start));
			EXPECT_STREQ(function.name, function_at(function.end - 1));
			EXPECT_STRNE(function.name, function_at(function.end));
		}
		EXPECT_STREQ("shown", function_at(listed("shown").start));
		EXPECT_STREQ("label", function_at(listed("label").start));
		/* The C library's start files have no unwind entry for this one. */
		EXPECT_STREQ("", function_at(listed("frame_dummy").start));
	}
}

TEST_F(scene, an_option_takes_an_unnamed_function_as_it_is_printed)
{
	struct rtit_error error;
	struct symbol function;
	u64 offset, size;
	char name[32];

	build("gcc");
	function = listed("hidden");
	scene__run("ln -s prog link");
	ASSERT_EQ(0, host__find_symbol("link", function.name, 0, &offset, &size, &error));
	EXPECT_EQ(function.start, offset);
	EXPECT_EQ(function.end - function.start, size);

	snprintf(name, sizeof(name), "prog+0x%" PRIx64, function.start + 1);
	EXPECT_EQ(-EINVAL, host__find_symbol("prog", name, 0, &offset, &size, &error));
	EXPECT_SAYS(error.message, function.name);
	EXPECT_EQ(-EINVAL,
		  host__find_symbol("prog", listed("shown").name, 0, &offset, &size, &error));
	EXPECT_SAYS(error.message, "is in the function shown");
	EXPECT_EQ(-EINVAL, host__find_symbol("prog", "prog+0x1", 0, &offset, &size, &error));
	EXPECT_SAYS(error.message, "in no known function");
	EXPECT_EQ(-ENOENT, host__find_symbol("link", "link+0x1", 0, &offset, &size, &error));
	EXPECT_SAYS(error.message, "are prog+0xADDRESS");

	EXPECT_EQ(NAME_EQUAL, symbol_name__match("libc.so.6+0x1a0", "libc.so.6+0x01A0"));
	EXPECT_EQ(NAME_DIFFERS, symbol_name__match("libc.so.6+0x1a0", "libc.so.6+0x1a"));
	EXPECT_EQ(NAME_DIFFERS, symbol_name__match("libc.so.6+0x1a0", "libc.so"));
}

static void add_debugdata(struct __test_metadata *_metadata, const char *command)
{
	scene__run("%s >data && objcopy --add-section .gnu_debugdata=data -S full prog", command);
	load(_metadata, "prog");
}

/* The section is made as gdb's manual says. */
TEST_F(scene, mini_debuginfo_names_what_dynsym_lacks)
{
	static const char *const unusable[] = {
		"xz <mini | head -c 200",
		"cat mini",
		"xz <main.c",
		"(cat mini; head -c 257M /dev/zero) | xz -0",
	};
	struct rtit_error error;
	struct symbol function;
	u64 offset, size;

	build("gcc");
	function = listed("hidden");
	scene__run("objcopy --only-keep-debug full debug && objcopy -S -K hidden debug mini");
	add_debugdata(_metadata, "xz <mini");
	EXPECT_STREQ("hidden", function_at(function.end - 1));
	EXPECT_STREQ("shown", function_at(listed("shown").start));
	ASSERT_EQ(0, host__find_symbol("prog", "hidden", 0, &offset, &size, &error));
	EXPECT_EQ(function.start, offset);

	function = listed("hidden");
	for (size_t i = 0; i < ARRAY_SIZE(unusable) - !getenv("RTIT_LONG"); i++) {
		add_debugdata(_metadata, unusable[i]);
		EXPECT_STREQ(function.name, function_at(function.start));
	}
}

TEST_F(scene, signatures_tell_overloads_and_instances_apart)
{
	static const char *const names[][2] = {
		{ "_ZN5space3putEPKc", "space::put(char const*)" },
		{ "_Z5twiceIlET_S0_", "long twice<long>(long)" },
		{ "_ZN4core3mem4swap17h0123456789abcdefE", "core::mem::swap::h0123456789abcdef" },
		{ "plain", "none" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const char *signature;
		struct code code;

		scene__run("echo 'int %s(void) { return 1; }' | gcc -shared -xc -o full -",
			   names[i][0]);
		load(_metadata, "full");
		code = scene__code(-1, 0, listed(names[i][0]).start);
		signature = object__signature(code.object,
					      object__symbol(code.object, code.address, NULL));
		EXPECT_STREQ(names[i][1], signature ?: "none");
		if (signature)
			EXPECT_EQ(NAME_EQUAL, symbol_name__match(names[i][0], signature));
	}
	EXPECT_EQ(NAME_DIFFERS, symbol_name__match("_Z3putc", "put(int)"));
}

TEST_HARNESS_MAIN

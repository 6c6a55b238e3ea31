// SPDX-License-Identifier: GPL-2.0
/* Names and lines of ELF files, against binutils and perf; and how the files are found. */
#include <fcntl.h>
#include <inttypes.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include "scene_fixture.h"
#include "util/file.h"

#define BASE 0x10000000
#define LIBC "/usr/lib/x86_64-linux-gnu/libc.so.6"

static const char source[] = "#include <stdio.h>\n"
			     "#include <string.h>\n"
			     "static int hidden(int n)\n"
			     "{\n"
			     "	return n * FACTOR;\n"
			     "}\n"
			     "int shown(int n)\n"
			     "{\n"
			     "	return hidden(n) + 1;\n"
			     "}\n"
			     "int main(int argc, char **argv)\n"
			     "{\n"
			     "	puts(argv[0]);\n"
			     "	return shown(argc) + strlen(argv[0]);\n"
			     "}\n";

static void build(const char *compiler, int factor)
{
	unlink("main.c");
	scene__append("main.c", source, strlen(source));
	scene__run("%s -g -DFACTOR=%d -o prog main.c", compiler, factor);
}

static u64 address_of(const char *file, const char *name)
{
	return strtoull(scene__output("nm %s | grep -m1 ' %s$'", file, name), NULL, 16);
}

/* For a position-independent program, whose addresses are its file offsets. */
static struct sideband mapping(const char *file)
{
	struct sideband event = scene__mmap_event(INT32_MAX, 0, BASE, 1 << 24, file);

	host__build_id(file, &event.mmap.build_id);
	return event;
}

static const char *function_at(u64 offset)
{
	return scene__function(INT32_MAX, 0, BASE + offset);
}

static const char *problem(void)
{
	return scene__problem(INT32_MAX, 0, BASE + 0x1000);
}

static const char *line_at(s32 pid, u64 ip)
{
	struct code code = scene__code(pid, 0, ip);
	struct source_line line;
	static char text[PATH_MAX];

	if (!code.object || !object__line(code.object, code.address, &line))
		return "";
	snprintf(text, sizeof(text), "%s:%u", line.file, line.line);
	return text;
}

/* Compare with each "ADDRESS NAME" of @listing, and return how many there were. */
static int expect_names(struct __test_metadata *_metadata, const char *listing)
{
	char *copy = strdup(listing), *rest = copy, *line;
	int count = 0;

	while ((line = strsep(&rest, "\n")) && *line) {
		u64 address = strtoull(line, &line, 16);

		EXPECT_STREQ(line + 1, scene__function(-1, 0, address));
		count++;
	}
	free(copy);
	return count;
}

static void add_elf(struct __test_metadata *_metadata, const char *path)
{
	struct rtit_error error;

	scene__machine(&(struct machine_options){});
	ASSERT_EQ(0, machine__add_elf(machine, path, NULL, &error));
}

TEST_F(scene, names_stubs_and_lines_are_those_of_binutils)
{
	static const char *const compilers[] = {
		"gcc",
		"gcc -no-pie -gdwarf-4",
		"gcc -m32",
		"gcc -m32 -no-pie -fno-pic",
		"gcc -fcf-protection -Wl,-z,ibtplt,-z,now",
		"gcc -m32 -fcf-protection -Wl,-z,ibtplt -gz",
		"clang",
	};

	for (size_t i = 0; i < ARRAY_SIZE(compilers); i++) {
		u64 address;

		build(compilers[i], 3);
		add_elf(_metadata, "prog");
		EXPECT_LE(6, expect_names(_metadata,
					  scene__output("nm prog | sed -n 's/ [tT] / /p'")));
		EXPECT_LE(
			2,
			expect_names(
				_metadata,
				scene__output(
					"objdump -d prog | sed -n 's/ <\\(.*@plt\\)>:$/ \\1/p'")));
		address = address_of("prog", "shown");
		for (u64 ip = address; ip < address + 24; ip += 6)
			EXPECT_STREQ(scene__output("addr2line -e prog %" PRIx64
						   " | sed 's|/[.]/|/|'",
						   ip),
				     line_at(-1, ip));
	}
}

TEST_F(scene, stub_of_an_indirect_function_has_its_name)
{
	const char *listing;

	build("gcc -static -fno-builtin", 3);
	add_elf(_metadata, "prog");
	listing = scene__output(
		"objdump --disassemble=main prog | awk '/call/ { a = $(NF - 1) } END { print a }'");
	EXPECT_STREQ("strlen@plt", scene__function(-1, 0, strtoull(listing, NULL, 16)));
}

/* perf lists the names that it kept of each function; it cannot tell us their addresses. */
TEST_F(scene, aliases_in_libc_are_those_of_perf)
{
	u64 limit, count = 0;
	struct object *object;
	FILE *ours = fopen("ours", "w");

	ASSERT_NE(NULL, ours);
	add_elf(_metadata, LIBC);
	object = scene__code(-1, 0, 0).object;
	for (u64 address = 0; address != UINT64_MAX; address = limit) {
		const struct symbol *symbol = object__symbol(object, address, &limit);

		ASSERT_GT(limit, address);
		if (symbol && !strstr(symbol->name, "@plt")) {
			fprintf(ours, "%s\n", symbol->name);
			count++;
		}
	}
	fclose(ours);
	EXPECT_GT(count, 1000);
	scene__run("perf probe -x " LIBC " --filter '*' -F | sort -u >perf");
	EXPECT_STREQ("", scene__output("sort -u ours | comm -23 - perf | head"));
}

TEST_F(scene, mangled_names_are_shown_as_perf_shows_them)
{
	static const char *const names[][2] = {
		{ "_ZN5space3BoxIiE3getEPKc", "space::Box<int>::get" },
		{ "_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write" },
		{ "_RNvCs1234_7mycrate3foo", "mycrate::foo" },
		{ "_Znot_mangled", "_Znot_mangled" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		struct rtit_error error;
		u64 offset, size;

		scene__run("echo 'int %s(void) { return 1; }' | gcc -shared -xc -o lib -",
			   names[i][0]);
		add_elf(_metadata, "lib");
		ASSERT_EQ(0, host__find_symbol("lib", names[i][1], 0, &offset, &size, &error));
		EXPECT_EQ(address_of("lib", names[i][0]), offset);
		EXPECT_STREQ(names[i][1], scene__function(-1, 0, offset));
	}
}

TEST_F(scene, filter_finds_offset_and_size)
{
	struct rtit_error error;
	u64 offset, size, second;
	const char *listing;

	build("gcc -no-pie", 3);
	ASSERT_EQ(0, host__find_symbol("prog", "hidden", 0, &offset, &size, &error));
	listing = scene__output(
		"objdump -F --disassemble=hidden prog | sed -n 's/.*<hidden> (File Offset: \\(.*\\)):/\\1/p'");
	EXPECT_EQ(strtoull(listing, NULL, 16), offset);
	EXPECT_EQ(strtoull(scene__output("nm -S prog | grep ' hidden$' | cut -d' ' -f2"), NULL, 16),
		  size);
	EXPECT_EQ(-ENOENT, host__find_symbol("prog", "absent", 0, &offset, &size, &error));
	EXPECT_EQ(-ENOEXEC, host__find_symbol("main.c", "main", 0, &offset, &size, &error));

	scene__run("echo 'static void hidden(void) {}' >other.c");
	build("gcc other.c", 3);
	EXPECT_EQ(-EINVAL, host__find_symbol("prog", "hidden", 0, &offset, &size, &error));
	EXPECT_SAYS(error.message, "hidden #2");
	EXPECT_EQ(0, host__find_symbol("prog", "hidden", 1, &offset, &size, &error));
	EXPECT_EQ(0, host__find_symbol("prog", "hidden", 2, &second, &size, &error));
	EXPECT_LT(offset, second);
}

/* The symbols at the entries of the function that @name means, or the error. */
static const char *entries_of(const char *name, unsigned int nth)
{
	static struct rtit_error error;
	struct addresses entries = {};
	char pattern[256] = "none";

	if (host__find_entries("lib.so", name, nth, &entries, &error))
		return error.message;
	vec_for_each(entry, &entries)
		sprintf(pattern + strlen(pattern), "|%016" PRIx64, *entry);
	vec_free(&entries);
	return scene__output("nm lib.so | awk '/^(%s)/ { print $3 }' | LC_ALL=C sort | xargs",
			     pattern);
}

TEST_F(scene, copies_versions_and_instances_belong_to_their_function)
{
	static const char one[] =
		"#define F(id, name) int id() asm(name); int id() { return __LINE__; }\n"
		"F(a, \"work\") F(b, \"work.part.0\") F(c, \"work.cold\") F(d, \"worker\")\n"
		"F(e, \"work.constprop.0.isra.0\") F(f, \"only.lto_priv.0\")\n"
		"F(g, \"old\") asm(\".symver old, send@V1, remove\");\n"
		"F(h, \"new\") asm(\".symver new, send@@V2, remove\");\n"
		"template <typename T> T twice(T n) { return n + n; }\n"
		"template int twice(int); template long twice(long);\n"
		"int put(int) { return 1; } int put(char) { return 2; }\n";

	scene__append("one.cc", one, strlen(one));
	scene__run("echo 'V1 {}; V2 {};' >versions");
	scene__run("g++ -shared -fPIC -Wl,--version-script=versions -o lib.so one.cc");
	EXPECT_STREQ("work work.constprop.0.isra.0 work.part.0", entries_of("work", 0));
	EXPECT_STREQ("work.part.0", entries_of("work.part.0", 0));
	EXPECT_STREQ("only.lto_priv.0", entries_of("only", 0));
	EXPECT_STREQ("send@@V2 send@V1", entries_of("send", 0));
	EXPECT_STREQ("send@V1", entries_of("send@V1", 0));
	EXPECT_STREQ("_Z5twiceIiET_S0_ _Z5twiceIlET_S0_", entries_of("twice", 0));
	EXPECT_STREQ("_Z5twiceIlET_S0_", entries_of("twice<long>", 0));

	EXPECT_SAYS(entries_of("put", 0), "is put(int); #2");
	EXPECT_STREQ("_Z3putc", entries_of("put", 2));
	EXPECT_SAYS(entries_of("wrok", 0), "has no function wrok");
	EXPECT_SAYS(entries_of("Worke", 0), "similar names: work, worker");
}

TEST_F(scene, paths_are_normalized_unless_that_changes_the_file)
{
	static const char *const cases[][2] = {
		{ "/none//a/./b/../c.c", "/none/a/c.c" },
		{ "/../none", "/none" },
		{ "x/../../y.c", "../y.c" },
		{ "./x/./y.c", "./x/y.c" },
	};
	char *path;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		path = file__normalize(cases[i][0]);
		EXPECT_STREQ(cases[i][1], path);
		free(path);
	}
	scene__run("mkdir -p real/deep && ln -s real/deep link && touch real/a.c a.c");
	path = file__normalize(scene__path("link/../a.c"));
	EXPECT_TRUE(file__is_same(path, "real/a.c"));
	free(path);
}

TEST_F(scene, rebuilt_file_is_reported_until_the_traced_one_is_found)
{
	static const char *const remedies[] = {
		"mkdir -p root$PWD && cp old root$PWD/prog",
		"perf buildid-cache --add old 2>&1",
		"d=server/buildid/$ID && mkdir -p $d && cp old $d/executable",
	};
	char url[PATH_MAX];
	struct sideband traced;
	u64 shown;

	build("gcc", 3);
	traced = mapping("prog");
	traced.mmap.path = strdupa(traced.mmap.path);
	shown = address_of("prog", "shown");
	setenv("ID", scene__output("readelf -n prog | sed -n 's/.*Build ID: //p'"), 1);
	scene__run("mv prog old");
	build("gcc -O2", 5);
	scene__apply(traced);
	EXPECT_EQ(-1, scene__byte(INT32_MAX, 0, BASE + shown));
	EXPECT_STREQ("", function_at(shown));
	EXPECT_SAYS(problem(), scene__output("echo $ID"));

	snprintf(url, sizeof(url), "file://%s", scene__path("server"));
	setenv("DEBUGINFOD_URLS", url, 1);
	setenv("DEBUGINFOD_CACHE_PATH", scene__path("cache"), 1);
	for (size_t i = 0; i < ARRAY_SIZE(remedies); i++) {
		scene__run("rm -rf root .debug cache; %s", remedies[i]);
		scene__machine(&(struct machine_options){ .symfs = i ? NULL : "root" });
		scene__apply(traced);
		EXPECT_STREQ("", problem());
		EXPECT_STREQ("shown", function_at(shown));
	}
}

TEST_F(scene, separate_debug_file_is_found_and_checked)
{
	static const struct {
		const char *compiler, *place, *name;
	} cases[] = {
		{ "gcc", "mv dbg elsewhere", "" },
		{ "gcc", "true", "hidden" },
		{ "gcc", "mkdir .debug && mv dbg .debug", "hidden" },
		{ "gcc",
		  "d=root/usr/lib/debug/.build-id/$(echo $ID | cut -c-2) && mkdir -p $d && mv dbg $d/${ID#??}.debug",
		  "hidden" },
		{ "gcc", "d=server/buildid/$ID && mkdir -p $d && mv dbg $d/debuginfo", "hidden" },
		{ "gcc", "gcc -g -DFACTOR=9 -o dbg main.c", "" },
		{ "gcc -Wl,--build-id=none", "true", "hidden" },
		{ "gcc -Wl,--build-id=none", "echo >>dbg", "" },
	};
	char url[PATH_MAX];

	snprintf(url, sizeof(url), "file://%s", scene__path("server"));
	setenv("DEBUGINFOD_URLS", url, 1);
	setenv("DEBUGINFOD_CACHE_PATH", scene__path("cache"), 1);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char unnamed[32];
		u64 hidden;

		build(cases[i].compiler, 3);
		hidden = address_of("prog", "hidden");
		scene__run(
			"rm -rf root .debug server cache; mkdir -p root$PWD; ID=$(readelf -n prog | sed -n 's/.*Build ID: //p'); objcopy --only-keep-debug prog dbg && objcopy -S --add-gnu-debuglink=dbg prog && cp prog root$PWD && %s",
			cases[i].place);
		scene__machine(&(struct machine_options){ .symfs = "root" });
		scene__apply(mapping("prog"));
		snprintf(unnamed, sizeof(unnamed), "prog+0x%" PRIx64, hidden);
		EXPECT_STREQ(*cases[i].name ? cases[i].name : unnamed, function_at(hidden));
		EXPECT_EQ(!*cases[i].name, !strstr(line_at(INT32_MAX, BASE + hidden), "/main.c:4"));
	}
}

TEST_F(scene, only_regular_files_are_opened)
{
	ASSERT_EQ(0, mkfifo("fifo", 0600));
	scene__mmap(1, 0, 0x1000, 0x1000, "fifo");
	scene__mmap(1, 0, 0x2000, 0x1000, ".");
	scene__mmap(1, 0, 0x3000, 0x1000, "absent");
	scene__run("touch empty");
	scene__mmap(1, 0, 0x4000, 0x1000, "empty");
	EXPECT_SAYS(scene__problem(1, 0, 0x1000), "Not a regular file");
	EXPECT_SAYS(scene__problem(1, 0, 0x2000), "Not a regular file");
	EXPECT_SAYS(scene__problem(1, 0, 0x3000), "--symfs");
	EXPECT_SAYS(scene__problem(1, 0, 0x4000), "empty");
}

TEST_F(scene, file_that_shrinks_is_reported)
{
	struct code code;

	scene__run("cp " LIBC " libc");
	scene__apply(mapping("libc"));
	scene__run("touch -d yesterday libc");
	code = scene__code(INT32_MAX, 0, BASE);
	ASSERT_NE(NULL, code.bytes);
	scene__run("touch libc");
	EXPECT_STREQ("", problem());

	ASSERT_EQ(0, truncate("libc", 0x2000));
	EXPECT_EQ(0x7f, code.bytes ? code.bytes[0] : -1);
	EXPECT_EQ(-1, scene__byte(INT32_MAX, 0, BASE + 0x80000));
	EXPECT_SAYS(problem(), "overwritten");

	scene__machine(&(struct machine_options){});
	scene__apply(mapping("libc"));
	EXPECT_SAYS(problem(), "truncated");
}

TEST_F(scene, damaged_files_do_no_harm)
{
	build("gcc", 3);
	for (unsigned int seed = 0; seed < 300; seed++) {
		FILE *file = fopen("prog", "r");
		u8 bytes[32768];
		size_t size;

		ASSERT_NE(NULL, file);
		size = fread(bytes, 1, sizeof(bytes), file);
		fclose(file);
		srandom(seed);
		/* The headers and tables are at the two ends. */
		for (int i = 0; i < 20; i++)
			bytes[(size - 5000 + random() % 7000) % size] = random();
		unlink("damaged");
		scene__append("damaged", bytes, size);
		scene__machine(&(struct machine_options){});
		scene__apply(mapping("damaged"));
		function_at(0x1140);
		line_at(INT32_MAX, BASE + 0x1140);
		EXPECT_EQ(!*problem(), scene__byte(INT32_MAX, 0, BASE + 0x1140) >= 0);
	}
}

static struct sideband mapping_by_inode(const char *file, u64 start)
{
	struct sideband event = scene__mmap_event(getpid(), 0, start, 0x2000, file);
	struct stat status = {};

	stat(file, &status);
	event.mmap.inode = status.st_ino;
	return event;
}

TEST_F(scene, live_file_is_held_from_its_mapping_on)
{
	u64 hidden;

	scene__machine(&(struct machine_options){ .live = true });
	build("gcc", 3);
	hidden = address_of("prog", "hidden");
	scene__apply(mapping_by_inode("prog", BASE));
	EXPECT_NE(-1, scene__byte(getpid(), 0, BASE + hidden));
	unlink("prog");
	build("gcc -Dhidden=renamed", 3);
	scene__apply(mapping_by_inode("prog", BASE + 0x10000));
	EXPECT_STREQ("hidden", scene__function(getpid(), 0, BASE + hidden));
	EXPECT_STREQ("renamed", scene__function(getpid(), 0, BASE + 0x10000 + hidden));
}

TEST_F(scene, names_survive_their_processes_and_files)
{
	struct code seen[300];
	size_t files = scene__open_files();
	u64 hidden;

	scene__machine(&(struct machine_options){ .live = true });
	build("gcc", 3);
	hidden = address_of("prog", "hidden");
	for (size_t i = 0; i < ARRAY_SIZE(seen); i++) {
		char name[16];

		snprintf(name, sizeof(name), "prog%zu", i);
		ASSERT_EQ(0, link("prog", name));
		scene__apply(mapping_by_inode(name, BASE));
		seen[i] = scene__code(getpid(), 0, BASE + hidden);
		unlink(name);
	}
	scene__exit(getpid(), getpid(), 1);
	machine__forget(machine, 10 * SECOND);
	EXPECT_EQ(files + 256, scene__open_files());
	for (size_t i = 0; i < ARRAY_SIZE(seen); i++)
		EXPECT_STREQ("hidden", object__symbol(seen[i].object, hidden, NULL)->name);
}

TEST_F(scene, deleted_file_is_read_through_its_process)
{
	int fd;
	struct sideband event;
	char path[PATH_MAX];
	void *start;
	u64 hidden;

	build("gcc", 3);
	hidden = address_of("prog", "hidden");
	fd = open("prog", O_RDONLY);
	start = mmap(NULL, 0x2000, PROT_READ, MAP_PRIVATE, fd, 0);
	event = mapping_by_inode("prog", (uintptr_t)start);
	snprintf(path, sizeof(path), "/proc/self/map_files/%lx-%lx", (uintptr_t)start,
		 (uintptr_t)start + 0x2000);
	if (access(path, R_OK))
		SKIP(return, "only root may follow /proc/PID/map_files");
	unlink("prog");
	build("gcc -Dhidden=renamed", 3);
	event.mmap.path = scene__path("prog (deleted)");
	scene__apply(event);
	EXPECT_SAYS(scene__problem(getpid(), 0, (uintptr_t)start), "deleted");

	scene__machine(&(struct machine_options){ .live = true });
	scene__apply(event);
	EXPECT_STREQ("hidden", scene__function(getpid(), 0, (uintptr_t)start + hidden));
}

static void expect_vdso(struct __test_metadata *_metadata, const struct vdso_image *image,
			u64 start, const char *name)
{
	const struct build_id other = { 20, "another kernel" };
	u64 offset;

	scene__append("vdso", image->bytes, image->size);
	offset = address_of("-D --without-symbol-versions vdso", name);
	for (int kept = 0; kept < 2; kept++) {
		scene__machine(&(struct machine_options){});
		machine__expect_build_id(machine, start >> 32 ? "[vdso]" : "[vdso32]", &other);
		if (kept)
			ASSERT_EQ(0, machine__add_vdso(machine, image->bytes, image->size));
		scene__mmap(1, 0, start, image->size, "[vdso]");
		EXPECT_STREQ(kept ? name : "", scene__function(1, 0, start + offset));
		EXPECT_EQ(kept, !*scene__problem(1, 0, start));
	}
	scene__machine(&(struct machine_options){ .live = true });
	scene__mmap(1, 0, start, image->size, "[vdso]");
	EXPECT_STREQ(name, scene__function(1, 0, start + offset));
	free(image->bytes);
}

TEST_F(scene, vdso_64)
{
	struct vdso_image image;

	ASSERT_EQ(0, host__vdso(64, &image));
	EXPECT_EQ(0, memcmp(image.bytes, (void *)getauxval(AT_SYSINFO_EHDR), image.size));
	EXPECT_EQ(20, image.build_id.size);
	expect_vdso(_metadata, &image, 0x7f0000000000, "__vdso_time");
}

TEST_F(scene, vdso_32)
{
	struct vdso_image image;

	if (host__vdso(32, &image) == -EOPNOTSUPP)
		SKIP(return, "this kernel does not give out its 32-bit vDSO");
	expect_vdso(_metadata, &image, 0xf7000000, "__kernel_vsyscall");
}

TEST_HARNESS_MAIN

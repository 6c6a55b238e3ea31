// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <unistd.h>
#include "gdb/files.h"
#include "image/finder.h"
#include "util/file.h"

#define MAX_NAME 64

static bool is_printable(const char *text)
{
	while (*text >= ' ' && *text <= '~')
		text++;
	return !*text;
}

/* Takes over @fd. */
static int add_link(struct gdb_files *files, int fd, const char *link)
{
	char descriptor[32];

	if (vec_add(&files->fds, fd)) {
		close(fd);
		return -ENOMEM;
	}
	snprintf(descriptor, sizeof(descriptor), "/proc/self/fd/%d", fd);
	return file__make_parents(link, 0700)			    ?:
		       symlink(descriptor, link) && errno != EEXIST ? -errno :
								      0;
}

/* Takes over @fd. Only the plain characters of its name are used, since that is untrusted. */
static int make_path(struct gdb_files *files, int fd, const char *name, char **result)
{
	char path[PATH_MAX], plain[MAX_NAME + 1];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	if (name[0] == '/' && is_printable(name) && file__is_same(name, path)) {
		close(fd);
		*result = strdup(name);
		return *result ? 0 : -ENOMEM;
	}
	snprintf(plain, sizeof(plain), "%s", *basename(name) ? basename(name) : "_");
	for (char *at = plain; *at; at++)
		if (!isalnum((u8)*at) && (at == plain || !strchr("+-.", *at)))
			*at = '_';
	snprintf(path, sizeof(path), "%s/%zu/%s", files->dir, files->fds.len, plain);
	*result = strdup(path);
	return add_link(files, fd, path) ?: *result ? 0 : -ENOMEM;
}

static bool is_installed(const char *text, int fd)
{
	char installed[PATH_MAX], own[32];

	snprintf(installed, sizeof(installed), DEBUG_DIR "/.build-id/%.2s/%s.debug", text,
		 text + 2);
	snprintf(own, sizeof(own), "/proc/self/fd/%d", fd);
	return file__is_same(installed, own);
}

static int add_debug_file(struct gdb_files *files, struct object *object, int own_fd)
{
	char link[PATH_MAX], text[BUILD_ID_TEXT];
	struct build_id id;
	int fd;

	elffile__build_id(own_fd, &id);
	if (id.size < 2 || elffile__section_type(own_fd, ".debug_info") != SHT_NULL)
		return 0;
	build_id__format(&id, text);
	fd = object__open(object, ".debug_info");
	if (fd < 0 || is_installed(text, fd)) {
		io__close(&fd);
		return 0;
	}
	files->has_debug_files = true;
	snprintf(link, sizeof(link), "%s/.build-id/%.2s/%s.debug", files->dir, text, text + 2);
	return add_link(files, fd, link);
}

static u64 dynamic_section(int fd)
{
	Elf *elf = elffile__begin(fd);
	GElf_Shdr header;
	u64 address = elf && elffile__section(elf, ".dynamic", &header) ? header.sh_addr : 0;

	elf_end(elf);
	return address;
}

static int add_mapping(struct gdb_files *files, struct gdb_target *target,
		       const struct mapping *mapping)
{
	const char *name = object__name(mapping->object);
	struct gdb_library *library;
	u64 bias;
	int fd = mapping__open(mapping, &bias), err;

	if (fd < 0)
		return 0;
	vec_for_each(known, &target->libraries)
		if (known->bias == bias && known->dynamic == bias + dynamic_section(fd))
			io__close(&fd);
	err = fd < 0 ? 0 : add_debug_file(files, mapping->object, fd);
	if (fd < 0 || err || (files->program && mapping->object == view__program(&target->view))) {
		io__close(&fd);
		return err;
	}
	if (mapping->object == view__program(&target->view)) {
		target->entry_point = bias + elffile__entry_point(fd);
		return make_path(files, fd, name, &files->program);
	}
	library = vec_push(&target->libraries);
	if (!library) {
		close(fd);
		return -ENOMEM;
	}
	*library = (struct gdb_library){ NULL, bias, bias + dynamic_section(fd) };
	if (!strncmp(basename(name), "ld-", strlen("ld-")))
		target->interpreter = bias;
	return make_path(files, fd, name[0] == '[' ? "linux-vdso.so.1" : name, &library->path);
}

int gdb_files__init(struct gdb_files *files, struct gdb_target *target, struct rtit_error *error)
{
	struct mapping mapping = {};
	int err = 0;

	*files = (struct gdb_files){};
	snprintf(files->dir, sizeof(files->dir), "%s/rtit-XXXXXX", file__temporary_directory());
	if (!is_printable(files->dir) || strchr(files->dir, ':'))
		snprintf(files->dir, sizeof(files->dir), P_tmpdir "/rtit-XXXXXX");
	if (!mkdtemp(files->dir)) {
		files->dir[0] = '\0';
		err = -errno;
	}
	while (!err && view__next_mapping(&target->view, mapping.end, &mapping))
		err = add_mapping(files, target, &mapping);
	return err ? error__set(error, -err, "cannot make links for gdb in %s: %s; set TMPDIR",
				file__temporary_directory(), strerror(-err)) :
		     0;
}

void gdb_files__free(struct gdb_files *files)
{
	if (files->dir[0])
		file__remove_tree(files->dir);
	vec_for_each(fd, &files->fds)
		close(*fd);
	vec_free(&files->fds);
	free(files->program);
}

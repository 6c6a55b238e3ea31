// SPDX-License-Identifier: GPL-2.0
/* Finds the separate debug file of an ELF file. */
#include <elfutils/libdwelf.h>
#include <unistd.h>
#include "image/elffile.h"
#include "image/finder.h"

struct debug_search {
	struct build_id build_id;
	u32 checksum; /* from .gnu_debuglink, for a file without a build ID */
	const char *section;
	int fd;
};

/* The CRC-32 of ISO 3309, as objcopy computes it. */
static u32 checksum(int fd)
{
	u32 table[256], crc = ~0U;
	u8 buffer[16384];
	ssize_t size;

	for (u32 i = 0; i < ARRAY_SIZE(table); i++) {
		table[i] = i;
		for (int bit = 0; bit < 8; bit++)
			table[i] = table[i] >> 1 ^ (table[i] & 1 ? 0xedb88320 : 0);
	}
	while ((size = read(fd, buffer, sizeof(buffer))) > 0)
		for (ssize_t i = 0; i < size; i++)
			crc = table[(crc ^ buffer[i]) & 0xff] ^ crc >> 8;
	return ~crc;
}

static bool offer_debug(struct debug_search *search, int fd)
{
	struct build_id found;

	elffile__build_id(fd, &found);
	if (elffile__section_type(fd, search->section) != SHT_NULL &&
	    (search->build_id.size ? !build_id__compare(&found, &search->build_id) :
				     checksum(fd) == search->checksum)) {
		search->fd = fd;
		return true;
	}
	io__close(&fd);
	return false;
}

static bool try_debug_root(struct debug_search *search, const char *root, const char *path,
			   const char *link)
{
	const char *slash = strrchr(path, '/');
	int dir = slash ? (int)(slash - path) + 1 : 0;

	if (search->build_id.size &&
	    offer_debug(search,
			finder__open_by_build_id(root, DEBUG_DIR, &search->build_id, "", ".debug")))
		return true;
	return link &&
	       (offer_debug(search, io__open("%s%.*s%s", root, dir, path, link)) ||
		offer_debug(search, io__open("%s%.*s.debug/%s", root, dir, path, link)) ||
		offer_debug(search, io__open("%s" DEBUG_DIR "%.*s%s", root, dir, path, link)));
}

static bool try_symfs(struct debug_search *search, const char *symfs, const char *path,
		      const char *link)
{
	return *symfs && (try_debug_root(search, symfs, path, link) ||
			  (link && offer_debug(search, io__open("%s/%s", symfs, link))));
}

int finder__open_debug(const struct finder *finder, int fd, const char *path, s32 pid,
		       const char *section)
{
	struct debug_search search = { .section = section, .fd = -ENOENT };
	struct found_file file = { .kind = MEMBER_DEBUG, .path = path };
	const struct build_id *id = &search.build_id;
	Elf *elf = elffile__begin(fd);
	const char *link = elf ? dwelf_elf_gnu_debuglink(elf, &search.checksum) : NULL;
	struct rtit_error ignored;
	char container[32];

	elffile__build_id(fd, &search.build_id);
	file.key = file_id__key(&(struct file_id){ link ?: "", *id, .inode = search.checksum },
				&finder->recording);
	snprintf(container, sizeof(container), "/proc/%d/root", pid);
	if (!offer_debug(&search, finder__open_archived(finder, &file, &ignored)) &&
	    !try_symfs(&search, finder->symfs, path, link) &&
	    !try_debug_root(&search, "", path, link) &&
	    !try_debug_root(&search, container, path, link) && id->size &&
	    !offer_debug(&search, finder__open_cached(finder, id, "debug")) &&
	    !offer_debug(&search, finder__open_cached(finder, id, "elf")))
		offer_debug(&search, debuginfod__open(id, true));
	elf_end(elf);
	file.fd = search.fd;
	return finder__report(finder, &file);
}

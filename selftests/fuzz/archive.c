// SPDX-License-Identifier: GPL-2.0
/* An archive: its list of members, each member, and its perf.data. */
#include <fcntl.h>
#include <sys/stat.h>
#include "fuzz.h"
#include "image/archive.h"
#include "source/open.h"

/* The seeds have members with these keys. */
#define NR_KEYS 4

static void check_unpacked(int fd, const struct member_header *member,
			   const struct rtit_error *error)
{
	struct stat status;

	fuzz__require(fd < 0 ? error->message[0] : !fstat(fd, &status) && !status.st_nlink);
	fuzz__require(fd < 0 || !member || (u64)status.st_size == member->size);
	if (fd >= 0)
		close(fd);
}

static void unpack_all(struct archive *archive)
{
	struct rtit_error error = {};

	check_unpacked(archive__unpack_data(archive, &error), NULL, &error);
	for (int kind = MEMBER_CODE; kind <= MEMBER_KALLSYMS; kind++) {
		for (u8 i = 0; i < 2 * NR_KEYS; i++) {
			const struct build_id key = { !!(i % NR_KEYS), { i % NR_KEYS } };
			const struct member_header *member = archive__find(archive, kind, &key);

			if (member)
				check_unpacked(archive__unpack(archive, member, &error), member,
					       &error);
		}
	}
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	const char *path = fuzz__file(data, size);
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct archive *archive = NULL;
	struct rtit_error error = {};
	struct source *source = NULL;

	if (archive__open(&archive, fd, path, &error))
		fuzz__require(error.message[0]);
	else
		unpack_all(archive);
	archive__close(archive);
	close(fd);
	source__open_file(&source, path, "/dev/null", &error);
	source__close(source);
	return 0;
}

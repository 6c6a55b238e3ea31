// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>
#include "export/source_text.h"
#include "image/io.h"
#include "util/file.h"
#include "util/parse.h"

#define MAX_BYTES	BIT(27)
#define MAX_LINE_LENGTH 120
#define TAB_WIDTH	4

struct source_file {
	char *bytes;
	VEC(struct text_line) lines;
};

static void split(struct source_file *file)
{
	for (char *rest = file->bytes, *text; (text = strsep(&rest, "\n"));) {
		struct text_line line = {};

		for (const char *at = text; *at == ' ' || *at == '\t'; at++)
			line.indent += *at == ' ' ? 1 : TAB_WIDTH - line.indent % TAB_WIDTH;
		for (char *tab = text; (tab = strchr(tab, '\t'));)
			*tab = ' ';
		text = parse__trim(text);
		text[strnlen(text, MAX_LINE_LENGTH)] = '\0';
		line.text = text;
		line.indent = MIN(line.indent, MAX_LINE_LENGTH);
		if (vec_add(&file->lines, line))
			return;
	}
}

static void load(struct source_text *text, struct source_file *file, const char *path)
{
	int fd = io__open("%s", path);
	struct stat status = {};

	if (fd >= 0 && !fstat(fd, &status) && text->bytes + status.st_size <= MAX_BYTES &&
	    (!text->recorded.tv_sec || timespec__compare(&status.st_mtim, &text->recorded) <= 0))
		file->bytes = calloc(1, status.st_size + 1);
	if (file->bytes && read(fd, file->bytes, status.st_size) == status.st_size) {
		text->bytes += status.st_size;
		split(file);
	}
	io__close(&fd);
}

struct text_line source_text__get(struct source_text *text, const char *path, unsigned int line)
{
	struct source_file *file = map__get(&text->files, (uintptr_t)path);

	if (!file) {
		file = calloc(1, sizeof(*file));
		if (!file || map__put(&text->files, (uintptr_t)path, file)) {
			free(file);
			return (struct text_line){};
		}
		load(text, file, path);
	}
	return line && line <= file->lines.len ? file->lines.items[line - 1] : (struct text_line){};
}

static void free_file(void *value)
{
	struct source_file *file = value;

	vec_free(&file->lines);
	free(file->bytes);
	free(file);
}

void source_text__free(struct source_text *text)
{
	map__free(&text->files, free_file);
}

// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include "profile/json.h"
#include "profile/json_file.h"
#include "util/file.h"
#include "util/parse.h"

#define UTF8_BOM "\xef\xbb\xbf"

struct json_input {
	FILE *file;
	size_t size; /* read so far */
	bool is_utf16;
};

static bool has_utf16_bom(const char *start)
{
	return !strncmp(start, "\xff\xfe", 2) || !strncmp(start, "\xfe\xff", 2);
}

bool profile__is_json_file(const char *path)
{
	char start[256], *text = start;
	struct stat file;

	if (!strcmp(path, "-") || (!stat(path, &file) && S_ISFIFO(file.st_mode)))
		return true;
	if (file__read(start, sizeof(start), "%s", path) <= 0)
		return false;
	if (!strncmp(start, UTF8_BOM, strlen(UTF8_BOM)))
		text += strlen(UTF8_BOM);
	text += strspn(text, WHITE_SPACE);
	return *text == '{' || *text == '[' || has_utf16_bom(start);
}

static size_t read_more(void *buffer, size_t room, void *context)
{
	struct json_input *input = context;
	size_t size = fread(buffer, 1, room, input->file);

	if (!input->size && size >= strlen(UTF8_BOM)) {
		input->is_utf16 = has_utf16_bom(buffer);
		if (!memcmp(buffer, UTF8_BOM, strlen(UTF8_BOM)))
			memset(buffer, ' ', strlen(UTF8_BOM));
	}
	input->size += size;
	return input->size > PROFILE_JSON_MAX_BYTES ? (size_t)-1 : size;
}

static int parse(FILE *file, const char *name, json_t **json, struct rtit_error *error)
{
	struct json_input input = { .file = file };
	json_error_t why = {};
	struct stat status;

	if (!fstat(fileno(file), &status) && status.st_size > (off_t)PROFILE_JSON_MAX_BYTES)
		input.size = status.st_size;
	else
		*json = json_load_callback(read_more, &input, 0, &why);
	if (input.size > PROFILE_JSON_MAX_BYTES)
		return error__set(
			error, EFBIG,
			"%s is larger than %u MiB, the limit for a JSON profile; compare the recording",
			name, (unsigned int)(PROFILE_JSON_MAX_BYTES >> 20));
	if (ferror(file))
		return file__read_error(name, EIO, error);
	if (*json)
		return 0;
	if (input.is_utf16)
		return error__set(error, EBADMSG, "%s is in UTF-16; save it as UTF-8", name);
	return error__set(error, EBADMSG, "%s is not a JSON profile: line %d: %s", name, why.line,
			  why.text);
}

static bool adds_up(const struct profile *profile)
{
	u64 sum = 0;

	vec_for_each(function, &profile->functions)
		sum += function->self.instructions;
	return sum == profile->totals.instructions;
}

static int read_profile(struct profile *profile, const json_t *json, const char *name,
			struct rtit_error *error)
{
	struct rtit_error why;
	int err = profile__read_json(profile, json, &why);

	if (err)
		return error__set(error, -err, "%s: %s; make one with 'rtit profile --json'", name,
				  why.message);
	if (profile->percent_limit)
		err = error__set(error, ENODATA,
				 "%s was made with --percent-limit, so it lacks rows", name);
	else if (!adds_up(profile))
		err = error__set(
			error, EBADMSG,
			"%s is not a whole profile: its functions do not add up to its \"instructions\"",
			name);
	if (err)
		profile__free(profile);
	return err;
}

int profile__load_json(struct profile *profile, const char *path, struct rtit_error *error)
{
	bool is_stdin = !strcmp(path, "-");
	const char *name = is_stdin ? "standard input" : path;
	FILE *file = is_stdin ? stdin : fopen(path, "re");
	json_t *json = NULL;
	int err;

	if (!file)
		return file__read_error(path, errno, error);
	err = parse(file, name, &json, error) ?: read_profile(profile, json, name, error);
	json_decref(json);
	if (!is_stdin)
		fclose(file);
	return err;
}

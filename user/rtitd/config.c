// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <ctype.h>
#include <ini.h>
#include <string.h>
#include "capture/event.h"
#include "image/io.h"
#include "rtitd/config.h"
#include "rtitd/jobs.h"
#include "util/parse.h"

#define DEFAULT_SNAPSHOT_DIR "/var/lib/rtit/snapshots"
#define DEFAULT_QUOTA	     BIT(30)
#define DEFAULT_BACKLOG	     BIT(28)
#define MAX_LINES	     100000
#define NAME_CHARACTERS	     "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."

static const struct setting daemon_settings[] = {
	{ "listen", SETTING_TEXT, IN_FILE, .min = 1 },
	{ "snapshot_dir", SETTING_PATH, .scope = IN_FILE },
	{ "snapshot_quota", SETTING_SIZE, IN_FILE, BIT(16), .max = BIT(50) },
	{ "locked_memory", SETTING_SIZE, IN_FILE, BIT(20), .max = BIT(50) },
	{ "backlog", SETTING_SIZE, IN_FILE, 0, .max = BIT(50) },
	{},
};

struct parser {
	FILE *file;
	int line;
	struct config *config;
	json_t *section;
	const struct setting *settings; /* those of @section */
	bool failed;
	struct rtit_error why;
};

#define fail(parser, ...) (error__format(&(parser)->why, __VA_ARGS__), (parser)->failed = true, 0)

static char *unquote(char *text)
{
	size_t length = strlen(text);

	if (length < 2 || !strchr("\"'", text[0]) || text[length - 1] != text[0])
		return text;
	text[length - 1] = '\0';
	return text + 1;
}

/* "PORT", "ADDRESS:PORT" or "[ADDRESS]:PORT". Where no address is given, it is loopback. */
static bool parse_address(const char *text, union tcp_address *address)
{
	const char *colon = strrchr(text, ':');
	int length = colon ? (int)(colon - text) : 0;
	bool bracketed = length > 2 && text[0] == '[' && colon[-1] == ']';
	char host[64];
	u64 port;

	if (!parse__number(colon ? colon + 1 : text, &port) || !port || port > UINT16_MAX)
		return false;
	snprintf(host, sizeof(host), "%.*s", length - 2 * bracketed, text + bracketed);
	if (bracketed) {
		address->v6 = (struct sockaddr_in6){ .sin6_family = AF_INET6 };
		address->v6.sin6_port = htons(port);
		return inet_pton(AF_INET6, host, &address->v6.sin6_addr) == 1;
	}
	address->v4 = (struct sockaddr_in){ .sin_family = AF_INET, .sin_port = htons(port) };
	return inet_pton(AF_INET, *host && strcasecmp(host, "localhost") != 0 ? host : "127.0.0.1",
			 &address->v4.sin_addr) == 1;
}

/* "daemon" or "capture NAME". */
static int begin_section(struct parser *parser, char *title)
{
	char *name = title + strcspn(title, " \t:");
	json_t *captures = parser->config->captures;

	if (*name)
		*name++ = '\0';
	name = unquote(parse__trim(name));
	if (!strcasecmp(title, "daemon") && !*name) {
		parser->settings = daemon_settings;
		parser->section = json_object_get(parser->config->json, "daemon");
		return 1;
	}
	if (strcasecmp(title, "capture") != 0)
		return fail(parser, "a section is [daemon] or [capture NAME]");
	if (!isalpha((u8)*name) || name[strspn(name, NAME_CHARACTERS)] ||
	    strlen(name) > MAX_NAME_LENGTH)
		return fail(
			parser,
			"a capture's name is a letter and then letters, digits, '_', '-' or '.', %d at most",
			MAX_NAME_LENGTH);
	if (json_object_get(captures, name))
		return fail(parser, "there is already a capture named %s", name);
	if (json_object_size(captures) == MAX_JOBS)
		return fail(parser, "there may be at most %d captures", MAX_JOBS);
	parser->settings = capture_settings;
	parser->section = json_object();
	return !json_object_set_new(captures, name, parser->section) ||
	       fail(parser, "out of memory");
}

/* A comment starts a line or follows a space. "NAME #2" is how a filter picks a function. */
static void cut_comment(char *line)
{
	for (char *at = line; *at; at++) {
		if ((*at == ';' || (*at == '#' && (at == line || !isdigit((u8)at[1])))) &&
		    (at == line || isspace((u8)at[-1]))) {
			*at = '\0';
			return;
		}
	}
}

/*
 * inih would take an indented line to continue the value before it, split a long line in silence,
 * and say nothing of a section without settings. So it gets each line after a look at it here.
 */
static char *read_line(char *buffer, int size, void *context)
{
	static const char byte_order_mark[] = "\xef\xbb\xbf";
	struct parser *parser = context;
	char line[PATH_MAX], *text = line;
	size_t length = 0;
	int c = EOF;

	if (parser->failed)
		return NULL;
	while (length < sizeof(line) - 1 && (c = getc(parser->file)) != EOF && c != '\n')
		line[length++] = (char)c;
	if (c == EOF && !length)
		return NULL;
	line[length] = '\0';
	if (!parser->line++ && !strncmp(text, byte_order_mark, strlen(byte_order_mark)))
		text += strlen(byte_order_mark);
	if (strlen(line) != length || strchr(parse__trim(text), '\r')) {
		(void)fail(parser, "this is not plain text; save it as UTF-8, with LF line ends");
		return NULL;
	}
	/* Text that is pasted from a web page has no-break spaces. */
	for (char *at = text; (at = strstr(at, "\xc2\xa0"));)
		memset(at, ' ', 2);
	cut_comment(text);
	text = parse__trim(text);
	if (length == sizeof(line) - 1 || snprintf(buffer, size, "%s\n", text) >= size)
		(void)fail(parser, "a line may have at most %d bytes", size - 2);
	else if (parser->line > MAX_LINES)
		(void)fail(parser, "the file may have at most %d lines", MAX_LINES);
	else if (*text == '[' && text[strlen(text) - 1] != ']')
		(void)fail(parser, "a section's title must end with ']'");
	else if (*text == '[')
		begin_section(parser, parse__trim(strsep(&(char *){ text + 1 }, "]")));
	return parser->failed ? NULL : buffer;
}

static int set(struct parser *parser, const char *key, const char *text)
{
	const struct setting *setting;
	char name[64];

	if (!parser->section)
		return fail(parser, "%s must come after [daemon] or [capture NAME]", key);
	snprintf(name, sizeof(name), "%s", key);
	for (char *at = name; *at; at++)
		*at = (char)(strchr("- ", *at) ? '_' : tolower((u8)*at));
	setting = setting__find(parser->settings, name, IN_FILE);
	if (!setting)
		return fail(parser, "this section has no setting '%s'%s", key,
			    strcmp(name, "pid") != 0 ? "" : "; name a pidfile or a cgroup");
	if (setting__parse(setting, text, IN_FILE, parser->section, &parser->why))
		parser->failed = true;
	else if (!strcmp(name, "listen") && !parse_address(text, &parser->config->address))
		(void)fail(
			parser,
			"listen is '%s', but must be a port or an address, as 9464, 0.0.0.0:9464 or [::1]:9464",
			text);
	return !parser->failed;
}

static int on_setting(void *parser, const char *section __maybe_unused, const char *key,
		      const char *value)
{
	char copy[PATH_MAX];

	snprintf(copy, sizeof(copy), "%s", value);
	return set(parser, key, unquote(copy));
}

static int parse_file(struct config *config, const char *path, FILE *file, struct rtit_error *error)
{
	struct parser parser = { .file = file, .config = config };
	int bad_line = ini_parse_stream(read_line, &parser, on_setting, &parser);
	struct capture_config *capture;
	const char *name;
	json_t *json;

	if (bad_line > 0 && (!parser.failed || bad_line < parser.line))
		return error__set(error, EINVAL,
				  "%s:%d: a line is NAME = VALUE, a [section] or a # comment", path,
				  bad_line);
	if (parser.failed)
		return error__set(error, EINVAL, "%s:%d: %s", path, parser.line,
				  parser.why.message);
	if (bad_line || ferror(file))
		return error__set(error, EIO, "cannot read %s: %m", path);
	json_object_foreach(config->captures, name, json) {
		if (capture_config__new(&capture, json, IN_FILE, name, &parser.why))
			return error__set(error, EINVAL, "%s: [capture %s]: %s", path, name,
					  parser.why.message);
		capture_config__free(capture);
	}
	return 0;
}

int config__load(struct config *config, const char *path, struct rtit_error *error)
{
	const char *name = path ?: DEFAULT_CONFIG;
	FILE *file = io__stream(io__open("%s", name));
	json_t *daemon;
	int err = 0;

	*config = (struct config){};
	if (!file && (path || errno != ENOENT))
		return error__set(error, errno, "cannot read %s: %s", name, io__strerror(-errno));
	config->json = json_pack("{s{} s{}}", "daemon", "captures");
	config->captures = json_object_get(config->json, "captures");
	if (!config->json)
		err = error__no_memory(error);
	else if (file)
		err = parse_file(config, name, file, error);
	if (file)
		fclose(file);
	if (err) {
		config__free(config);
		return err;
	}
	daemon = json_object_get(config->json, "daemon");
	config->listen = json_string_value(json_object_get(daemon, "listen"));
	config->snapshot_dir = json_string_value(json_object_get(daemon, "snapshot_dir")) ?:
				       DEFAULT_SNAPSHOT_DIR;
	config->snapshot_quota =
		(u64)json_integer_value(json_object_get(daemon, "snapshot_quota")) ?: DEFAULT_QUOTA;
	config->locked_memory = (u64)json_integer_value(json_object_get(daemon, "locked_memory")) ?:
					DEFAULT_LOCKED_MEMORY;
	config->backlog = json_object_get(daemon, "backlog") ?
				  (u64)json_integer_value(json_object_get(daemon, "backlog")) :
				  DEFAULT_BACKLOG;
	return 0;
}

int config__check_events(const struct config *config, struct rtit_error *error)
{
	struct rtit_error why;
	const char *name;
	json_t *json;

	json_object_foreach(config->captures, name, json) {
		const char *event = json_string_value(json_object_get(json, "event"));

		if (event && event__check_trace(event, &why))
			return error__set(error, EINVAL, "[capture %s]: %s", name, why.message);
	}
	return 0;
}

void config__free(struct config *config)
{
	json_decref(config->json);
	*config = (struct config){};
}

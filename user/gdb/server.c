// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <signal.h>
#include "gdb/objects.h"
#include "gdb/server.h"

#define FAILURE	   "E01"
#define ESCAPE_BIT 0x20

enum {
	BETWEEN_PACKETS,
	IN_PACKET,
	AT_CHECKSUM,
	IN_CHECKSUM,
};

void gdb_server__init(struct gdb_server *server, const struct gdb_target *target, FILE *out)
{
	*server = (struct gdb_server){ .target = target,
				       .thread = target->threads.items,
				       .out = out };
}

void gdb_server__free(struct gdb_server *server)
{
	free(server->object);
}

/* gdb has numbers of its own. Those of the other crash signals are Linux's. */
static int signal_number(int signal)
{
	const int gdb_sigbus = 10;

	return signal == SIGBUS ? gdb_sigbus : signal > 0 && signal <= SIGSEGV ? signal : 0;
}

static void print_stop(FILE *reply, const struct gdb_server *server,
		       const struct gdb_thread *thread, int signal)
{
	fprintf(reply, "T%02xthread:p%x.%x;", signal, server->target->pid, thread->tid);
}

/* "pPID.TID" or "TID". 0 and -1 stand for any thread and for all, and give the current one. */
static const struct gdb_thread *find_thread(const struct gdb_server *server, const char *id)
{
	long tid = strtol(strchr(id, '.') ? strchr(id, '.') + 1 : id, NULL, 16);

	vec_for_each(thread, &server->target->threads)
		if (thread->tid == tid)
			return thread;
	return tid > 0 ? NULL : server->thread;
}

/* "START,SIZE" */
static size_t parse_range(const char *text, u64 *start)
{
	char *end;

	*start = strtoull(text, &end, 16);
	return *end == ',' ? MIN(strtoull(end + 1, NULL, 16), GDB_PACKET_SIZE / 2) : 0;
}

/* The code comes from the trace's files, since a core dump may have a probe in it. */
static void read_memory(FILE *reply, const struct gdb_server *server, const char *range)
{
	const struct gdb_target *target = server->target;
	u8 bytes[GDB_PACKET_SIZE / 2];
	u64 address, count;
	size_t wanted = parse_range(range, &address), got;

	if (address == gdb_target__count_address(target)) {
		count = gdb_thread__instructions(server->thread);
		got = server->thread->core ? 0 : MIN(wanted, sizeof(count));
		memcpy(bytes, &count, got);
	} else {
		got = insn__fetch(&target->view, address, bytes, wanted);
	}
	if (!got && target->core)
		got = core_dump__read(target->core, address, bytes, wanted);
	gdb__print_hex(reply, bytes, got);
	if (!got)
		fputs(FAILURE, reply);
}

/* "NAME:read:ANNEX:OFFSET,SIZE". gdb reads an object from its start, so it is made then. */
static int read_object(FILE *reply, struct gdb_server *server, char *request)
{
	const char *name = strsep(&request, ":"), *action = strsep(&request, ":"),
		   *annex = strsep(&request, ":");
	size_t size;
	u64 offset;

	if (!request || strcmp(action, "read") != 0)
		return 0;
	size = parse_range(request, &offset);
	if (!offset) {
		FILE *out;
		bool known;

		free(server->object);
		server->object = NULL;
		server->object_size = 0;
		out = open_memstream(&server->object, &server->object_size);
		known = out && gdb_object__print(out, server->target, server->thread, name, annex);
		if (!out || ferror(out) | fclose(out))
			return -ENOMEM;
		if (!known)
			return 0;
	}
	size = offset < server->object_size ? MIN(size, server->object_size - offset) : 0;
	fputc(offset + size < server->object_size ? 'm' : 'l', reply);
	for (size_t i = 0; i < size; i++) {
		char byte = server->object[offset + i];

		if (byte && strchr("#$}*", byte))
			fprintf(reply, "}%c", byte ^ ESCAPE_BIT);
		else
			fputc(byte, reply);
	}
	return 0;
}

static char *after(char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) ? NULL : text + strlen(prefix);
}

static int answer_named(FILE *reply, struct gdb_server *server, char *request)
{
	char *object = after(request, "qXfer:");

	if (object)
		return read_object(reply, server, object);
	if (after(request, "qSupported"))
		fprintf(reply,
			"PacketSize=%x;QStartNoAckMode+;multiprocess+;qXfer:threads:read+;qXfer:auxv:read+;qXfer:libraries-svr4:read+;qXfer:btrace:read+;qXfer:btrace-conf:read+;Qbtrace:off+",
			GDB_PACKET_SIZE);
	else if (after(request, "qAttached"))
		fputc('1', reply);
	else if (!strcmp(request, "qC"))
		fprintf(reply, "QCp%x.%x", server->target->pid, server->thread->tid);
	else if (after(request, "Qbtrace:off") || after(request, "vKill") ||
		 after(request, "QStartNoAckMode"))
		fputs("OK", reply);
	return 0;
}

/* An empty reply means that the packet is not supported. */
static int answer(FILE *reply, struct gdb_server *server, char *request)
{
	const struct gdb_thread *thread;

	switch (request[0]) {
	case '?':
		print_stop(reply, server, server->target->threads.items,
			   signal_number(server->target->signal));
		break;
	case 'c':
	case 'C':
	case 's':
	case 'S':
		print_stop(reply, server, server->resumed ?: server->thread, SIGTRAP);
		fputs("replaylog:end;", reply);
		break;
	case 'H':
		thread = request[1] ? find_thread(server, request + 2) : NULL;
		if (thread)
			*(request[1] == 'g' ? &server->thread : &server->resumed) = thread;
		fputs(thread ? "OK" : FAILURE, reply);
		break;
	case 'T':
		fputs(find_thread(server, request + 1) ? "OK" : FAILURE, reply);
		break;
	case 'g':
		gdb_registers__print(reply, server->target, server->thread);
		break;
	case 'm':
		read_memory(reply, server, request + 1);
		break;
	case 'G':
	case 'M':
	case 'P':
	case 'X':
		fputs(FAILURE, reply);
		break;
	/* gdb checks for breakpoints itself as it replays. A watchpoint could never be hit. */
	case 'Z':
	case 'z':
		fputs(request[1] == '0' || request[1] == '1' ? "OK" : FAILURE, reply);
		break;
	case 'D':
		fputs("OK", reply);
		break;
	default:
		return answer_named(reply, server, request);
	}
	return 0;
}

static u8 checksum(const char *bytes, size_t size)
{
	u8 sum = 0;

	while (size)
		sum += bytes[--size];
	return sum;
}

static int take_packet(struct gdb_server *server)
{
	bool whole = server->length <= GDB_PACKET_SIZE;
	bool sound = !whole || checksum(server->request, server->length) ==
				       strtoul(server->checksum, NULL, 16);
	char *bytes = NULL;
	size_t size = 0;
	FILE *reply;
	int err = 0;

	if (!server->no_acks)
		fputc(sound ? '+' : '-', server->out);
	if (!server->no_acks && !sound)
		return 0;
	reply = open_memstream(&bytes, &size);
	if (!reply)
		return -ENOMEM;
	server->request[whole ? server->length : 0] = '\0';
	server->no_acks |= !strcmp(server->request, "QStartNoAckMode");
	if (whole)
		err = answer(reply, server, server->request);
	else
		fputs(FAILURE, reply);
	if (ferror(reply) | fclose(reply))
		err = -ENOMEM;
	if (!err) {
		fputc('$', server->out);
		fwrite(bytes, 1, size, server->out);
		fprintf(server->out, "#%02x", checksum(bytes, size));
	}
	free(bytes);
	return err;
}

static int take_byte(struct gdb_server *server, char byte)
{
	if (server->state >= AT_CHECKSUM) {
		server->checksum[server->state - AT_CHECKSUM] = byte;
		server->state = server->state == AT_CHECKSUM ? IN_CHECKSUM : BETWEEN_PACKETS;
		return server->state == BETWEEN_PACKETS ? take_packet(server) : 0;
	}
	if (byte == '$') {
		server->state = IN_PACKET;
		server->length = 0;
	} else if (server->state == IN_PACKET && byte == '#') {
		server->state = AT_CHECKSUM;
	} else if (server->state == IN_PACKET) {
		server->request[MIN(server->length, GDB_PACKET_SIZE)] = byte;
		server->length++;
	}
	return 0;
}

int gdb_server__feed(struct gdb_server *server, const void *bytes, size_t size)
{
	int err = 0;

	for (size_t i = 0; !err && i < size; i++)
		err = take_byte(server, ((const char *)bytes)[i]);
	return err;
}

// SPDX-License-Identifier: GPL-2.0
/*
 * http_load SOCKET COUNT: send that many requests to a web server on a Unix socket, over several
 * connections at once. They differ in their paths and headers, and some are for a missing file.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define CONNECTIONS    8
#define PER_CONNECTION 32

static int connect_to(const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_STREAM, 0);

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	for (int tries = 0; connect(fd, (struct sockaddr *)&address, sizeof(address)); tries++) {
		if (tries == 600)
			err(1, "%s", path);
		usleep(100000);
	}
	return fd;
}

static void send_requests(int fd, unsigned int *seed)
{
	static const char *const paths[] = { "/", "/index.html", "/index.html", "/missing" };
	static const char *const headers[] = {
		"Accept: */*",
		"Accept-Encoding: gzip, deflate, br\r\nAccept-Language: en-GB,en;q=0.9",
		"Range: bytes=10-99",
		"If-None-Match: \"0\"\r\nReferer: http://localhost/index.html",
	};
	char text[PER_CONNECTION * 256], *end = text;

	for (int i = 1; i <= PER_CONNECTION; i++)
		end += sprintf(end, "GET %s?id=%d HTTP/1.1\r\nHost: localhost\r\n%s\r\n%s\r\n",
			       paths[rand_r(seed) % 4], rand_r(seed) >> rand_r(seed) % 31,
			       headers[rand_r(seed) % 4],
			       i == PER_CONNECTION ? "Connection: close\r\n" : "");
	if (write(fd, text, end - text) != end - text)
		err(1, "write");
}

int main(int argc, char **argv)
{
	static char answer[1 << 16];
	unsigned int seed = 1;
	int fds[CONNECTIONS];

	if (argc != 3)
		errx(2, "usage: http_load SOCKET COUNT");
	for (long left = strtol(argv[2], NULL, 10); left > 0;
	     left -= CONNECTIONS * PER_CONNECTION) {
		for (int i = 0; i < CONNECTIONS; i++) {
			fds[i] = connect_to(argv[1]);
			send_requests(fds[i], &seed);
		}
		for (int i = 0; i < CONNECTIONS; i++) {
			while (read(fds[i], answer, sizeof(answer)) > 0)
				;
			close(fds[i]);
		}
	}
	return 0;
}

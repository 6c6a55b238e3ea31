// SPDX-License-Identifier: GPL-2.0
// reaper() frees a connection that main() still uses.
#include <cstdio>
#include <cstring>
#include <map>
#include <thread>
#include <unistd.h>
#include "case.h"

struct Connection {
	virtual void on_data(int n) { total += n; }
	virtual ~Connection() {}
	long total = 0;
	char buffer[100];
};

std::map<int, Connection *> table;

KEPT void expire(int id)
{
	delete table[id];
	table.erase(id);
}

KEPT void reaper()
{
	usleep(50000);
	expire(3);
	for (;;)
		usleep(1000);
}

static inline void deliver(Connection *c, int n)
{
	c->on_data(n);
}

KEPT void handle(Connection *c, int i)
{
	char text[32];

	snprintf(text, sizeof(text), "%d", i);
	deliver(c, strlen(text));
	asm volatile("" : : "r"(c), "r"(i));
}

int main()
{
	for (int i = 0; i < 8; i++)
		table[i] = new Connection;
	Connection *c = table[3];
	std::thread thread(reaper);

	for (int i = 0;; i++) {
		handle(c, i);
		usleep(500);
	}
}

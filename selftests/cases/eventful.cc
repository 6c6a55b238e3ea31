// SPDX-License-Identifier: GPL-2.0
// eventful LIBRARY: ends with a dlopen, an exception through that library, and signals.
#include <csignal>
#include <dlfcn.h>
#include <unistd.h>
#include "case.h"

static volatile int sink;

KEPT void on_signal(int signo)
{
	sink += signo;
}

KEPT void refuse(int code)
{
	throw code;
}

KEPT void attempt(int code)
{
	try {
		refuse(code);
	} catch (int) {
		raise(SIGUSR1);
	}
}

int main(int argc, char **argv)
{
	signal(SIGUSR1, on_signal);
	attempt(0);
	auto entry = reinterpret_cast<void (*)(int, void (*)(int))>(
		dlsym(dlopen(argv[argc - 1], RTLD_NOW), "entry"));

	raise(SIGUSR1);
	entry(3, attempt);
	_exit(0);
}

// SPDX-License-Identifier: GPL-2.0
/* The machine that the tests run on: its files, its PMUs and its CPUs. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "support.h"

#define MAX_SETTINGS 16

/* Shared, so that the harness's parent process can undo what a failed test changed. */
static struct {
	int count;
	struct {
		char path[128];
		char text[128];
	} old[MAX_SETTINGS];
} * settings;

static cpu_set_t cpus;

void die(const char *format, ...)
{
	char message[512];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	fprintf(stderr, "# %s\n", message);
	_exit(1);
}

__attribute__((constructor)) static void set_up(void)
{
	settings = mmap(NULL, sizeof(*settings), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
			-1, 0);
	if (settings == MAP_FAILED || sched_getaffinity(0, sizeof(cpus), &cpus))
		die("cannot set up: %m");
}

const char *file_text(const char *format, ...)
{
	static char texts[2][PAGE];
	static int turn;
	char path[PATH_MAX], *text = texts[turn ^= 1];
	ssize_t length;
	va_list args;
	int fd;

	va_start(args, format);
	vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	fd = open(path, O_RDONLY);
	if (fd < 0)
		return NULL;
	length = read(fd, text, PAGE - 1);
	close(fd);
	if (length < 0)
		return NULL;
	text[length - (length && text[length - 1] == '\n')] = '\0';
	return text;
}

bool file_write(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY);
	bool written;

	if (fd < 0)
		return false;
	written = write(fd, text, strlen(text)) >= 0;
	close(fd);
	return written;
}

bool setting_change(const char *path, const char *text)
{
	const char *old = file_text("%s", path);
	int i = 0;

	if (!old)
		return false;
	while (i < settings->count && strcmp(settings->old[i].path, path) != 0)
		i++;
	if (i == MAX_SETTINGS)
		die("too many settings");
	if (i == settings->count) {
		snprintf(settings->old[i].path, sizeof(settings->old[i].path), "%s", path);
		snprintf(settings->old[i].text, sizeof(settings->old[i].text), "%s", old);
		settings->count++;
	}
	return file_write(path, text);
}

void settings_restore(void)
{
	while (settings->count) {
		settings->count--;
		file_write(settings->old[settings->count].path,
			   settings->old[settings->count].text);
	}
}

const char *driver_name(void)
{
	const char *name = file_text("/sys/module/rtit/parameters/name");

	if (!name)
		return NULL;
	return strcmp(name, "rtit") ? "intel_pt" : "rtit";
}

const char *driver_missing(void)
{
	struct perf_event_attr attr;

	if (!driver_name())
		return "rtit.ko is not loaded";
	attr = trace_attr();
	if (event_try(&attr, 0, -1) == -EACCES)
		return "perf_event_paranoid forbids tracing: run as root";
	return NULL;
}

int pmu_type(const char *pmu)
{
	const char *text = file_text(PMUS "/%s/type", pmu);

	return text ? (int)strtol(text, NULL, 10) : -1;
}

int in_tree_type(void)
{
	return strcmp(driver_name(), "rtit") ? -1 : pmu_type("intel_pt");
}

unsigned int cap(const char *name)
{
	const char *text = file_text(PMUS "/%s/caps/%s", driver_name(), name);

	if (!text)
		die("caps/%s: %m", name);
	return strtoul(text, NULL, 16);
}

bool driver_falls_idle(void)
{
	for (double end = now() + PATIENCE; now() < end; usleep(10000)) {
		const char *count = file_text("/sys/module/rtit/refcnt");

		if (!count || !strcmp(count, "0"))
			return true;
	}
	return false;
}

int cpu_count(void)
{
	return CPU_COUNT(&cpus);
}

int cpu_at(int index)
{
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &cpus) && !index--)
			return cpu;
	die("too few CPUs");
}

void move_to(pid_t pid, int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(pid, sizeof(set), &set))
		die("cannot move to CPU %d: %m", cpu);
}

long context_switches(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw + usage.ru_nivcsw;
}

double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

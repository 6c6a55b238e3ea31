// SPDX-License-Identifier: GPL-2.0
/* The plugin's entry point, its arguments, and the machine as a whole. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "emulator.h"
#include "qemu-plugin.h"

#define MAX_VIOLATIONS 200

struct vcpu vcpus[MAX_CPUS], *running;
unsigned int vcpu_count;

/* The launcher fails the run on any line that starts like this. */
static void vreport(const struct vcpu *v, const char *format, va_list args)
{
	fputs("emulator: ", stderr);
	if (v)
		fprintf(stderr, "CPU %td: ", v - vcpus);
	vfprintf(stderr, format, args);
	fputc('\n', stderr);
}

void report(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vreport(NULL, format, args);
	va_end(args);
}

void die(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vreport(NULL, format, args);
	va_end(args);
	_exit(1);
}

/* The guest violated a hardware rule. It keeps running, and the run fails at the end. */
void violation(struct vcpu *v, const char *format, ...)
{
	static unsigned int count;
	va_list args;

	va_start(args, format);
	vreport(v, format, args);
	va_end(args);
	if (++count == MAX_VIOLATIONS)
		die("giving up after %u violations", count);
}

/* Power-on, or waking from S3. INIT, by which a CPU comes online, leaves all of this alone. */
void machine_reset(void)
{
	for (struct vcpu *v = vcpus; v < vcpus + vcpu_count; v++) {
		*v = (struct vcpu){ .cpu = v->cpu, .state = v->state };
		pmu_reset(v);
		/* Model a firmware trace whose buffer filled up long before the kernel started. */
		if (fault_strikes(FAULT_FIRMWARE)) {
			v->rtit.ctl = CTL_TRACE_EN | CTL_OS | CTL_TOPA | CTL_BRANCH_EN;
			v->rtit.status = STATUS_STOPPED;
		}
	}
}

/* QEMU's snapshot of a booted guest lacks our MSRs, so they go in a file beside it. */
static void transfer_registers(bool save)
{
	FILE *file = fopen("registers", save ? "w" : "r");

	if (!file)
		return;
	for (struct vcpu *v = vcpus; v < vcpus + vcpu_count; v++) {
		bool done = save ? fwrite(&v->rtit, sizeof(v->rtit), 1, file) &&
					    fwrite(&v->pmu, sizeof(v->pmu), 1, file) :
				   fread(&v->rtit, sizeof(v->rtit), 1, file) &&
					    fread(&v->pmu, sizeof(v->pmu), 1, file);

		if (!done)
			die("cannot transfer the registers of a snapshot");
	}
	if (fclose(file))
		die("cannot save the registers of a snapshot: %m");
}

static void on_quit(u64 id, void *unused)
{
	FILE *file = fopen("tracing", "w");

	for (unsigned int i = 0; file && i < vcpu_count; i++)
		fprintf(file, "%u %d\n", i, !!(vcpus[i].rtit.ctl & CTL_TRACE_EN));
	if (!file || fclose(file))
		die("cannot save which CPUs are tracing: %m");
	transfer_registers(true);
}

static void on_translate(u64 id, struct qemu_plugin_tb *tb)
{
	if (!running) {
		qemu_attach();
		machine_reset();
		transfer_registers(false);
	}
	translate_block(tb);
}

static void on_flush(u64 id)
{
	translate_forget();
}

static const char *value_of(const char *argument, const char *prefix)
{
	return strncmp(argument, prefix, strlen(prefix)) ? NULL : argument + strlen(prefix);
}

static bool configure(const char *argument)
{
	const char *cpu = value_of(argument, "cpu="), *branches = value_of(argument, "branches=");
	const char *vmemmap = value_of(argument, "vmemmap=");

	if (cpu)
		return profile_select(cpu);
	if (branches)
		return truth_log_to((int)strtol(branches, NULL, 10));
	if (!vmemmap)
		return fault_configure(argument);
	pages_vmemmap = strtoull(vmemmap, NULL, 0);
	return true;
}

int qemu_plugin_install(u64 id, const void *info, int argc, char **argv)
{
	if (!qemu_usable())
		return -1;
	for (int i = 0; i < argc; i++) {
		if (!configure(argv[i])) {
			report("bad argument %s", argv[i]);
			return -1;
		}
	}
	qemu_plugin_register_vcpu_tb_trans_cb(id, on_translate);
	qemu_plugin_register_flush_cb(id, on_flush);
	qemu_plugin_register_atexit_cb(id, on_quit, NULL);
	return 0;
}

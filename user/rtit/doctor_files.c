// SPDX-License-Identifier: GPL-2.0
/* What /proc, /sys and /lib/modules say about the processor, the module and BTF. */
#include <string.h>
#include <unistd.h>
#include "rtit/doctor.h"
#include "util/version.h"
#include "util/file.h"
#include "util/parse.h"

/* Each of these files starts with four bytes of attributes. */
#define EFI_SECURE_BOOT "/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
#define EFI_OWNER_KEYS	"/sys/firmware/efi/efivars/MokListRT-605dab50-e046-4300-abb6-3dd810dd8b23"
#define EFI_VALUE	4

/* Where make install puts it by default. */
#define LOCAL_SOURCE "/usr/local/src/rtit-" RTIT_RELEASE

#define TEXT_SIZE 128
#define KEY_SIZE  8192

#define DECODE_HERE "and decode its perf.data here with -i"

/* Whether a line of the file has @text in it. */
static bool file_has(const struct doctor *doctor, const char *name, const char *text)
{
	char path[2 * PATH_MAX], *line = NULL;
	bool found = false;
	size_t size = 0;
	FILE *file;

	snprintf(path, sizeof(path), "%s%s", doctor->root, name);
	file = fopen(path, "re");
	if (!file)
		return false;
	while (!found && getline(&line, &size, file) > 0)
		found = strstr(line, text);
	free(line);
	fclose(file);
	return found;
}

static bool exists(const struct doctor *doctor, const char *name)
{
	char path[2 * PATH_MAX];

	snprintf(path, sizeof(path), "%s%s", doctor->root, name);
	return !access(path, F_OK);
}

struct processor {
	const char *vendor;
	const char *name;
	bool has_pt;
	bool has_pmu;
	bool is_guest;
};

static void parse_flags(struct processor *cpu, char *flags)
{
	for (const char *flag; (flag = strsep(&flags, WHITE_SPACE));) {
		cpu->has_pt |= !strcmp(flag, "intel_pt");
		cpu->has_pmu |= !strcmp(flag, "arch_perfmon");
		cpu->is_guest |= !strcmp(flag, "hypervisor");
	}
}

/* The first processor's part, which ends with its flags. */
static void parse_cpuinfo(struct processor *cpu, char *text)
{
	for (char *value; (value = strsep(&text, "\n"));) {
		const char *key = parse__trim(strsep(&value, ":"));

		if (!value)
			continue;
		if (!strcmp(key, "vendor_id")) {
			cpu->vendor = parse__trim(value);
		} else if (!strcmp(key, "model name")) {
			cpu->name = parse__trim(value);
		} else if (!strcmp(key, "flags")) {
			parse_flags(cpu, value);
			return;
		}
	}
}

/* What stands between the processor and a driver, as a cause and a remedy; or NULL. */
static const char *find_obstacle(const struct processor *cpu)
{
	if (strcmp(cpu->vendor, "GenuineIntel") != 0)
		return "has no Intel PT, as it is not Intel's; "
		       "trace on an Intel processor from Broadwell on, " DECODE_HERE;
	if (!cpu->has_pt && cpu->is_guest)
		return "is behind a hypervisor that hides Intel PT; "
		       "trace on the host or on a bare-metal instance, " DECODE_HERE;
	if (!cpu->has_pt)
		return "has no Intel PT; "
		       "turn on Processor Trace in the firmware if it has that setting, "
		       "or else trace on a processor from Broadwell on";
	if (!cpu->has_pmu)
		return "has Intel PT but no PMU, which delivers the trace's interrupts; "
		       "turn on the virtual machine's performance counters";
	return NULL;
}

void doctor__check_processor(struct doctor *doctor)
{
	struct processor cpu = { .vendor = "", .name = "the processor" };
	const char *obstacle;
	char text[16384];
	ssize_t size = file__read(text, sizeof(text), "%s/proc/cpuinfo", doctor->root);

	if (size < 0) {
		doctor__report(doctor, FINDING_FAIL, "processor",
			       "cannot read %s/proc/cpuinfo: %s; %s", doctor->root,
			       strerror((int)-size),
			       doctor->root[0] ? "copy it there" : "mount /proc");
		return;
	}
	parse_cpuinfo(&cpu, text);
	obstacle = doctor->has_pmu ? NULL : find_obstacle(&cpu);
	doctor__report(doctor, obstacle ? FINDING_FAIL : FINDING_OK, "processor", "%s %s", cpu.name,
		       obstacle ?: "has Intel PT");
}

/* Why the kernel would refuse a module that is not signed, or NULL. */
static const char *find_signature_rule(const struct doctor *doctor)
{
	static const char lockdown[] = "/sys/kernel/security/lockdown";
	char value[TEXT_SIZE];

	if (file__read(value, sizeof(value), "%s" EFI_SECURE_BOOT, doctor->root) > EFI_VALUE &&
	    value[EFI_VALUE] && !file_has(doctor, lockdown, "[none]"))
		return "Secure Boot";
	if (file_has(doctor, lockdown, "[integrity]") ||
	    file_has(doctor, lockdown, "[confidentiality]"))
		return "the kernel's lockdown";
	if (file_has(doctor, "/sys/module/module/parameters/sig_enforce", "Y"))
		return "module.sig_enforce";
	return NULL;
}

/* The certificate that DKMS signs with, or NULL. The firmware keeps enrolled ones as they are. */
static const char *find_dkms_key(const struct doctor *doctor, bool *enrolled)
{
	static const char *const places[] = {
		"/var/lib/dkms/mok.pub", /* DKMS's own */
		"/var/lib/shim-signed/mok/MOK.der", /* Ubuntu's */
	};
	static char key[KEY_SIZE], keys[32 * KEY_SIZE];
	ssize_t keys_size = file__read(keys, sizeof(keys), "%s" EFI_OWNER_KEYS, doctor->root);

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		ssize_t size = file__read(key, sizeof(key), "%s%s", doctor->root, places[i]);

		if (size > 0) {
			*enrolled = keys_size > 0 && memmem(keys, keys_size, key, size);
			return places[i];
		}
	}
	return NULL;
}

static void explain_unloaded(const struct doctor *doctor, struct rtit_error *why)
{
	const char *rule = find_signature_rule(doctor);
	bool enrolled = false;
	const char *key = rule ? find_dkms_key(doctor, &enrolled) : NULL;

	if (!rule || enrolled)
		error__format(why, "rtit.ko is not loaded; run 'sudo modprobe rtit'");
	else if (key && exists(doctor, "/sys/firmware/efi"))
		error__format(
			why,
			"rtit.ko is not loaded, and %s does not trust the key that DKMS signs it with; run 'sudo mokutil --import %s', reboot, and confirm the key",
			rule, key);
	else
		error__format(
			why,
			"rtit.ko is not loaded, and %s admits only signed modules; sign it with a key that the kernel trusts (scripts/sign-file), then run 'sudo modprobe rtit'",
			rule);
}

static bool has_for_kernel(const struct doctor *doctor, const char *release, const char *name,
			   const char *text)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "/lib/modules/%s/%s", release, name);
	return file_has(doctor, path, text);
}

/* The first step that is missing on the way from the module's source to its PMU. */
static void explain_module(const struct doctor *doctor, struct rtit_error *why)
{
	char text[TEXT_SIZE];
	const char *release;

	file__read(text, sizeof(text), "%s/proc/sys/kernel/osrelease", doctor->root);
	release = parse__trim(text);
	if (!exists(doctor, "/sys/bus/event_source"))
		error__format(
			why,
			"there is no /sys/bus/event_source; mount sysfs, on a kernel that has CONFIG_PERF_EVENTS");
	else if (file_has(doctor, "/proc/sys/kernel/modules_disabled", "1"))
		error__format(
			why,
			"rtit.ko is not loaded, and kernel.modules_disabled is set until the next boot; list rtit in /etc/modules-load.d, and reboot");
	else if (has_for_kernel(doctor, release, "modules.dep", "/rtit.ko"))
		explain_unloaded(doctor, why);
	else if (!has_for_kernel(doctor, release, "build/Makefile", ""))
		error__format(
			why,
			"rtit.ko cannot be built without the headers of Linux %s; install linux-headers-%s (on Fedora, kernel-devel)",
			release, release);
	else if (exists(doctor, "/usr/src/rtit-" RTIT_RELEASE))
		error__format(why,
			      "rtit.ko is not built for Linux %s; run 'sudo dkms install rtit/%s'",
			      release, RTIT_RELEASE);
	else if (exists(doctor, LOCAL_SOURCE))
		error__format(why, "DKMS does not know rtit.ko; run 'sudo dkms install %s'",
			      LOCAL_SOURCE);
	else
		error__format(
			why,
			"rtit.ko is not installed; install the package rtit-dkms, or run 'sudo make install-module' in rtit's source");
}

static void warn_of_groups(struct doctor *doctor)
{
	char release[TEXT_SIZE];

	file__read(release, sizeof(release), "%s/proc/sys/kernel/osrelease", doctor->root);
	if (!strncmp(release, "6.1.", strlen("6.1.")) &&
	    strcmp(doctor->pmu.name, PMU_INTEL_PT) != 0)
		doctor__report(
			doctor, FINDING_NOTE, "perf",
			"on Linux 6.1, an intel_pt event in a group with an uncore, power or cstate event can corrupt memory beside rtit; start no such perf record while rtit traces");
}

void doctor__check_driver(struct doctor *doctor)
{
	struct rtit_error why;

	if (doctor->has_pmu && doctor->pmu.is_rtit) {
		doctor__report(doctor, FINDING_OK, "driver", "rtit.ko, as the PMU %s",
			       doctor->pmu.name);
		warn_of_groups(doctor);
		return;
	}
	explain_module(doctor, &why);
	if (doctor->has_pmu)
		doctor__report(doctor, FINDING_OK, "driver",
			       "the kernel's %s, which has no --lossless and cannot freeze a trace",
			       doctor->pmu.name);
	doctor__report(doctor, doctor->has_pmu ? FINDING_NOTE : FINDING_FAIL, "module", "%s",
		       why.message);
}

/* Broadwell, the only one without MTC, cannot trace in VMX operation. */
void doctor__check_kvm(struct doctor *doctor)
{
	if (doctor->has_pmu && !pmu__cap(&doctor->pmu, "mtc") &&
	    exists(doctor, "/sys/module/kvm_intel") &&
	    file_has(doctor, "/sys/module/kvm/parameters/enable_virt_at_load", "Y"))
		doctor__report(
			doctor, FINDING_FAIL, "KVM",
			"KVM keeps VMX on while it is loaded, and then this processor traces nothing; run 'sudo modprobe -r kvm_intel', or boot with kvm.enable_virt_at_load=0");
}

void doctor__check_btf(struct doctor *doctor)
{
	if (exists(doctor, "/sys/kernel/btf/vmlinux"))
		doctor__report(doctor, FINDING_OK, "triggers", "the kernel has BTF");
	else
		doctor__report(
			doctor, FINDING_NOTE, "triggers",
			"the kernel has no BTF, which 'rtit catch' needs; boot one built with CONFIG_DEBUG_INFO_BTF=y");
}

// SPDX-License-Identifier: GPL-2.0
/*
 * Every use of QEMU's internals, and every difference between its versions. The plugin interface
 * can neither write a register nor see an interrupt, so this file relies on functions that Debian's
 * modular build exports and on the layout of three structures, and checks both at the start.
 */
#include <dlfcn.h>
#include <string.h>

#include "emulator.h"
#include "qemu-plugin.h"

#define REQUEST_INTERRUPT 0x002
#define REQUEST_NMI	  0x200
#define CLOCK_VIRTUAL	  1

#define TCG_OPS_SLOTS 32
#define SUPPORTED     "use qemu-system-x86 from Debian 12 or 13"

/* The part of TCGCPUOps that is hooked. */
struct tcg_hooks {
	void (*enter)(void *cpu);
	void (*leave)(void *cpu);
	void *debug;
	void (*exception)(void *cpu);
	bool (*interrupt)(void *cpu, int requests);
};

struct layout {
	int plugin_version;
	size_t index, exception, state; /* in X86CPU */
	size_t tcg_ops; /* in its class */
	size_t hooks; /* in TCGCPUOps */
};

static const struct layout qemu_7_2 = { 1, 0x2f0, 0x304, 0x13b0, 0x140, 0x18 };
static const struct layout qemu_10_0 = { 4, 0x2c0, 0x2d0, 0x2bc0, 0x148, 0x20 };
static const struct layout *layout;

/* QEMU reads this once it has loaded the plugin, and accepts only versions near its own. */
QEMU_PLUGIN_EXPORT int qemu_plugin_version;

__attribute__((constructor)) static void choose_layout(void)
{
	layout = dlsym(RTLD_DEFAULT, "qemu_plugin_scoreboard_new") ? &qemu_10_0 : &qemu_7_2;
	qemu_plugin_version = layout->plugin_version;
}

static struct {
	void *(*qemu_get_cpu)(int index);
	void *(*object_get_class)(void *object);
	void (*qemu_register_reset)(void (*handler)(void *), void *data);
	void (*x86_cpu_do_interrupt)(void *cpu);
	int (*x86_cpu_pending_interrupt)(void *cpu, int requests);
	void (*raise_exception_err_ra)(void *state, int vector, int error, void *return_address);
	void (*cpu_physical_memory_rw)(u64 address, const void *bytes, u64 size, bool write);
	bool (*cpu_physical_memory_is_io)(u64 address);
	void *(*cpu_physical_memory_map)(u64 address, u64 *size, bool write);
	void (*cpu_physical_memory_unmap)(void *bytes, u64 size, bool write, u64 accessed);
	int (*cpu_memory_rw_debug)(void *cpu, u64 address, void *bytes, size_t size, bool write);
	u32 (*cpu_ldl_le_data)(void *state, u64 address);
	u64 (*cpu_ldq_le_data)(void *state, u64 address);
	int64_t (*qemu_clock_get_ns)(int clock);
	union {
		const void *(*returning)(const struct qemu_plugin_insn *insn);
		size_t (*copying)(const struct qemu_plugin_insn *insn, void *code, size_t size);
	} qemu_plugin_insn_data;
	void (*qemu_plugin_register_vcpu_insn_exec_inline)(struct qemu_plugin_insn *insn, int op,
							   void *counter, u64 amount);
	const bool *mttcg_enabled;
	void *const *current_cpu;
} qemu;

static struct tcg_hooks original;

static bool find(void *pointer, const char *name)
{
	void *address = dlsym(RTLD_DEFAULT, name);

	if (!address)
		report("this QEMU does not export %s: " SUPPORTED, name);
	memcpy(pointer, (void *)&address, sizeof(address));
	return address;
}

#define FIND(name) find((void *)&qemu.name, #name)

bool qemu_usable(void)
{
	if (layout == &qemu_7_2 && !FIND(qemu_plugin_register_vcpu_insn_exec_inline))
		return false;
	return FIND(qemu_plugin_insn_data) && FIND(qemu_get_cpu) && FIND(object_get_class) &&
	       FIND(qemu_register_reset) && FIND(x86_cpu_do_interrupt) &&
	       FIND(x86_cpu_pending_interrupt) && FIND(raise_exception_err_ra) &&
	       FIND(cpu_physical_memory_rw) && FIND(cpu_physical_memory_is_io) &&
	       FIND(cpu_physical_memory_map) && FIND(cpu_physical_memory_unmap) &&
	       FIND(cpu_memory_rw_debug) && FIND(cpu_ldl_le_data) && FIND(cpu_ldq_le_data) &&
	       FIND(qemu_clock_get_ns) && FIND(mttcg_enabled) && FIND(current_cpu);
}

static int int_at(const void *cpu, size_t offset)
{
	return *(const int *)((const char *)cpu + offset);
}

static void on_enter(void *cpu)
{
	original.enter(cpu);
	running = &vcpus[int_at(cpu, layout->index)];
	profile_enter(running);
}

static void on_leave(void *cpu)
{
	exec_pause(running);
	original.leave(cpu);
}

/* If the delivery faults it does not return, and this is called again for the new fault. */
static void on_exception(void *cpu)
{
	struct vcpu *v = running;
	int vector = int_at(cpu, layout->exception);
	u64 from = v->state->ip;

	exec_exception(v, vector);
	if (vector == VECTOR_UD && insn_emulate(v))
		return;
	original.exception(cpu);
	exec_delivered(v, from, vector);
}

static bool on_interrupt(void *cpu, int requests)
{
	int request = qemu.x86_cpu_pending_interrupt(cpu, requests);
	struct vcpu *v = running;
	u64 from = v->state->ip;

	if (request != REQUEST_INTERRUPT && request != REQUEST_NMI)
		return original.interrupt(cpu, requests);
	exec_settle(v);
	original.interrupt(cpu, requests);
	exec_delivered(v, from, request == REQUEST_NMI ? VECTOR_NMI : VECTOR_EXTERNAL);
	return true;
}

static void on_reset(void *unused)
{
	machine_reset();
}

/* To be called before the first instruction runs, when all CPUs exist. */
void qemu_attach(void)
{
	static void *table[TCG_OPS_SLOTS];
	struct tcg_hooks *hooked = (void *)((char *)table + layout->hooks);
	void **ops;

	if (*qemu.mttcg_enabled)
		die("the emulator needs -accel tcg,thread=single");
	for (int i = 0; qemu.qemu_get_cpu(i); i++) {
		struct vcpu *v = &vcpus[i];

		if (i == MAX_CPUS)
			die("more than %d CPUs", MAX_CPUS);
		v->cpu = qemu.qemu_get_cpu(i);
		v->state = (void *)((char *)v->cpu + layout->state);
		if (int_at(v->cpu, layout->index) != i || !(v->state->flags & RFLAGS_FIXED))
			die("unknown layout of QEMU's CPU: " SUPPORTED);
		vcpu_count++;
	}
	/* The variable is thread-local, and this is not the thread that loaded the plugin. */
	FIND(current_cpu);
	running = &vcpus[int_at(*qemu.current_cpu, layout->index)];
	profile_enter(running);

	ops = (void *)((char *)qemu.object_get_class(running->cpu) + layout->tcg_ops);
	memcpy((void *)table, *ops, sizeof(table));
	original = *hooked;
	if (original.exception != qemu.x86_cpu_do_interrupt)
		die("unknown layout of QEMU's CPU class: " SUPPORTED);
	hooked->enter = on_enter;
	hooked->leave = on_leave;
	hooked->exception = on_exception;
	hooked->interrupt = on_interrupt;
	*ops = (void *)table;
	qemu.qemu_register_reset(on_reset, NULL);
}

/* The bytes of an instruction that is being translated. Returns how many there are. */
size_t qemu_code(const struct qemu_plugin_insn *insn, u8 code[ZYDIS_MAX_INSTRUCTION_LENGTH])
{
	size_t size = qemu_plugin_insn_size(insn);

	if (size > ZYDIS_MAX_INSTRUCTION_LENGTH)
		size = ZYDIS_MAX_INSTRUCTION_LENGTH;
	if (layout != &qemu_7_2)
		return qemu.qemu_plugin_insn_data.copying(insn, code, size);
	if (size)
		memcpy(code, qemu.qemu_plugin_insn_data.returning(insn), size);
	return size;
}

static void count(unsigned int cpu, void *counter)
{
	++*(u64 *)counter;
}

/* Add one to @counter each time that @insn begins. Newer versions do that inline only per CPU. */
void qemu_count(struct qemu_plugin_insn *insn, u64 *counter)
{
	if (layout == &qemu_7_2)
		qemu.qemu_plugin_register_vcpu_insn_exec_inline(insn, QEMU_PLUGIN_INLINE_ADD_U64,
								counter, 1);
	else
		qemu_plugin_register_vcpu_insn_exec_cb(insn, count, QEMU_PLUGIN_CB_NO_REGS,
						       counter);
}

/* The guest's clock, which pauses while the guest is stopped and is saved in its snapshot. */
u64 qemu_nanoseconds(void)
{
	return qemu.qemu_clock_get_ns(CLOCK_VIRTUAL);
}

void qemu_read_physical(u64 address, void *bytes, size_t size)
{
	qemu.cpu_physical_memory_rw(address, bytes, size, false);
}

void qemu_write_physical(u64 address, const void *bytes, size_t size)
{
	qemu.cpu_physical_memory_rw(address, bytes, size, true);
}

/* The host pointer for a guest physical address, valid to the end of the page; NULL if not RAM. */
u8 *qemu_ram(u64 address)
{
	u64 size = 1;
	void *bytes;

	if (qemu.cpu_physical_memory_is_io(address))
		return NULL;
	bytes = qemu.cpu_physical_memory_map(address, &size, true);
	if (bytes)
		qemu.cpu_physical_memory_unmap(bytes, size, true, 0);
	return bytes;
}

/* Read virtual memory without the guest noticing. */
bool qemu_peek(struct vcpu *v, u64 address, void *bytes, size_t size)
{
	return !qemu.cpu_memory_rw_debug(v->cpu, address, bytes, size, false);
}

bool qemu_poke(struct vcpu *v, u64 address, void *bytes, size_t size)
{
	return !qemu.cpu_memory_rw_debug(v->cpu, address, bytes, size, true);
}

/* Load 4 or 8 bytes as an instruction does: a page fault goes to the guest and does not return. */
u64 qemu_load(struct vcpu *v, u64 address, size_t size)
{
	return size == 8 ? qemu.cpu_ldq_le_data(v->state, address) :
			   qemu.cpu_ldl_le_data(v->state, address);
}

/* @return_address is that of the callback, by which QEMU finds the guest's instruction. */
void qemu_raise_gp(struct vcpu *v, void *return_address)
{
	qemu.raise_exception_err_ra(v->state, VECTOR_GP, 0, return_address);
	__builtin_unreachable();
}

// SPDX-License-Identifier: GPL-2.0
/*
 * The triggers. They change nothing in the target: a call is timed by a probe on its first
 * instruction and one on each of its exits, never by replacing its return address.
 */
#include <stdbool.h>
#include <asm/ptrace.h>
#include <asm/processor-flags.h>
#include <linux/bpf.h>
#include <linux/errno.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_core_read.h>
#include <bpf/bpf_tracing.h>
#include <bpf/usdt.bpf.h>
#include "shared.h"

#define MAX_PID_NS_LEVEL 32

/* The few fields of the kernel's types that are used. libbpf finds where this kernel has them. */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct ns_common {
	unsigned int inum;
};

struct pid_namespace {
	struct ns_common ns;
};

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[];
};

struct task_struct {
	int pid;
	int tgid;
	struct task_struct *group_leader;
	struct pid *thread_pid;
};

union __sifields {
	struct {
		void *_addr;
	} _sigfault;
};

struct kernel_siginfo {
	int si_code;
	union __sifields _sifields;
};

#pragma clang attribute pop

/* Set by the loader. */
const volatile __u64 thresholds[MAX_TRIGGERS];
const volatile __u8 traced_cpus[MAX_TRACED_CPUS];
const volatile __u64 crash_signals;
const volatile __u32 crash_trigger;
const volatile __u32 stuck_triggers; /* a bit for each */
const volatile bool copies_stack;
const volatile __u32 pid_namespace;
const volatile bool by_process;
const volatile bool by_cgroup;

/* Firing clears @armed, and the loader sets it again when it has saved the trace. */
__u64 armed;
__u64 not_before;
__u64 missed;
struct stack_copy stack;

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1);
	__type(key, struct call_key);
	__type(value, struct call);
} calls SEC(".maps");

/* The leaders of the traced processes. Unlike a PID, a task cannot be mistaken for a later one. */
struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, int);
} processes SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_CGROUP_ARRAY);
	__uint(max_entries, 1);
	__type(key, int);
	__type(value, int);
} cgroup SEC(".maps");

/* An event of rtit_freeze for each CPU, or none. */
struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__type(key, int);
	__type(value, int);
} freezers SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 4096);
} hits SEC(".maps");

static bool is_target(void)
{
	if (by_process)
		return bpf_task_storage_get(&processes, bpf_get_current_task_btf()->group_leader, 0,
					    0);
	return !by_cgroup || bpf_current_task_under_cgroup(&cgroup, 0) == 1;
}

/* Global, so that the verifier follows its loop once, and not at each call. */
__noinline int id_at(__u64 address)
{
	struct task_struct *task = (void *)address;
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	unsigned int deepest = BPF_CORE_READ(pid, level);

	for (unsigned int level = 0; level <= MAX_PID_NS_LEVEL && level <= deepest; level++) {
		struct upid *upid = (void *)&pid->numbers[0] +
				    level * bpf_core_type_size(struct upid);

		if (BPF_CORE_READ(upid, ns, ns.inum) == pid_namespace)
			return BPF_CORE_READ(upid, nr);
	}
	return 0;
}

static __s32 id_of(struct task_struct *task)
{
	return id_at((__u64)task);
}

/*
 * A crashing process may be gone before the loader wakes up. Only whoever cleared @armed gets here.
 */
static void copy_stack(void)
{
	bpf_probe_read_kernel(&stack.regs, sizeof(stack.regs),
			      (void *)bpf_task_pt_regs(bpf_get_current_task_btf()));
	stack.start = stack.regs.rsp / STACK_COPY_PAGE * STACK_COPY_PAGE;
	stack.pages = 0;
	for (__u64 i = 0; i < STACK_COPY_PAGES; i++) {
		__u64 err = bpf_probe_read_user(stack.bytes + i * STACK_COPY_PAGE, STACK_COPY_PAGE,
						(void *)stack.start + i * STACK_COPY_PAGE);

		/* Without a branch, which would double the verifier's work for each page. */
		stack.pages |= (~err >> 63) << i;
	}
}

static void fire(struct hit *hit)
{
	struct task_struct *task = (void *)bpf_get_current_task();

	if (!traced_cpus[bpf_get_smp_processor_id() % MAX_TRACED_CPUS])
		return;
	if (hit->time < not_before || !__sync_lock_test_and_set(&armed, 0)) {
		__sync_fetch_and_add(&missed, 1);
		return;
	}
	hit->frozen = (__s64)bpf_perf_event_read(&freezers, BPF_F_CURRENT_CPU) > 0;
	hit->pid = id_of(BPF_CORE_READ(task, group_leader));
	hit->tid = id_of(task);
	if (copies_stack)
		copy_stack();
	bpf_ringbuf_output(&hits, hit, sizeof(*hit), BPF_RB_FORCE_WAKEUP);
}

static void fire_at(const struct pt_regs *regs, __u32 trigger, __u64 start)
{
	struct hit hit = {
		.time = bpf_ktime_get_ns(),
		.start = start,
		.ip = regs->rip,
		.trigger = trigger,
	};

	fire(&hit);
}

/* The conditions of Jcc come in pairs, of which the odd one is the negation. */
static bool holds(__u8 condition, __u64 flags)
{
	bool less = !(flags & X86_EFLAGS_SF) != !(flags & X86_EFLAGS_OF);
	bool zero = flags & X86_EFLAGS_ZF, carry = flags & X86_EFLAGS_CF;
	__u32 truths = !!(flags & X86_EFLAGS_OF) | carry << 1 | zero << 2 | (carry | zero) << 3 |
		       !!(flags & X86_EFLAGS_SF) << 4 | !!(flags & X86_EFLAGS_PF) << 5 | less << 6 |
		       (less | zero) << 7;

	return condition == CONDITION_ALWAYS || ((truths >> (condition >> 1) ^ condition) & 1);
}

static void find_call(const struct pt_regs *regs, union site_cookie site, struct call_key *key,
		      struct call *call)
{
	__u64 top = 0;

	key->frame = regs->rsp;
	key->process = bpf_get_current_pid_tgid() >> 32;
	key->trigger = site.trigger;
	if (stuck_triggers >> site.trigger % MAX_TRIGGERS & 1) {
		struct task_struct *task = (void *)bpf_get_current_task();

		key->process = id_of(BPF_CORE_READ(task, group_leader));
		call->tid = id_of(task);
	}
	bpf_probe_read_user(&call->returns_to, sizeof(call->returns_to), (void *)key->frame);
	/* Go moves a stack to grow it. R14 points to the goroutine, whose bounds come first. */
	if (site.go && !bpf_probe_read_user(&top, sizeof(top), (__u64 *)regs->r14 + 1)) {
		key->goroutine = regs->r14;
		key->frame = top - key->frame;
	}
}

static void time_call(const struct pt_regs *regs, union site_cookie site)
{
	struct call now = { .start = bpf_ktime_get_ns() }, *open;
	struct call_key key = {};
	__u64 start;
	bool slow;

	find_call(regs, site, &key, &now);
	open = bpf_map_lookup_elem(&calls, &key);
	if (site.role == SITE_ENTRY) {
		if (open && open->looping)
			open->looping = false;
		else
			bpf_map_update_elem(&calls, &key, &now, BPF_ANY);
		return;
	}
	if (!open || open->returns_to != now.returns_to || !holds(site.condition, regs->eflags))
		return;
	if (site.role == SITE_LOOPS) {
		open->looping = true;
		return;
	}
	start = open->start;
	slow = now.start - start > thresholds[site.trigger % MAX_TRIGGERS];
	if (slow || site.role == SITE_EXIT)
		bpf_map_delete_elem(&calls, &key);
	if (slow)
		fire_at(regs, site.trigger, start);
}

SEC("uprobe")
int on_site(struct pt_regs *regs)
{
	union site_cookie site = { bpf_get_attach_cookie(regs) };

	if (!is_target())
		return 0;
	if (site.role == SITE_FIRES)
		fire_at(regs, site.trigger, 0);
	else
		time_call(regs, site);
	return 0;
}

SEC("usdt")
int on_usdt(struct pt_regs *regs)
{
	if (is_target())
		fire_at(regs, bpf_usdt_cookie(regs), 0);
	return 0;
}

/* Runs in the thread that gets the signal, before the handler runs or the thread is killed. */
SEC("tp_btf/signal_deliver")
int BPF_PROG(on_signal, int signal, struct kernel_siginfo *info)
{
	struct hit hit = { .signal = signal, .trigger = crash_trigger };
	const struct pt_regs *regs;

	if (signal >= 64 || !(crash_signals >> signal & 1) || !is_target())
		return 0;
	regs = (void *)bpf_task_pt_regs(bpf_get_current_task_btf());
	bpf_probe_read_kernel(&hit.ip, sizeof(hit.ip), &regs->rip);
	hit.code = BPF_CORE_READ(info, si_code);
	if (hit.code > 0)
		hit.address = (__u64)BPF_CORE_READ(info, _sifields._sigfault._addr);
	hit.time = bpf_ktime_get_ns();
	fire(&hit);
	return 0;
}

/* A child inherits the trace, and so the triggers. */
SEC("tp_btf/sched_process_fork")
int BPF_PROG(on_fork, struct task_struct *parent, struct task_struct *child)
{
	if (child->pid == child->tgid && is_target())
		bpf_task_storage_get(&processes, child, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
	return 0;
}

char LICENSE[] SEC("license") = "GPL";

// SPDX-License-Identifier: GPL-2.0
/*
 * The trace unit of one CPU.
 */
#include <linux/cpu.h>
#include <linux/irq_work.h>
#include <linux/percpu.h>
#include <linux/smp.h>
#include <linux/timer.h>
#include <asm/special_insns.h>

#include "driver.h"

/**
 * DOC: The tracer's states, contexts and locking
 *
 * Terms. A *transaction* is the time from perf_aux_output_begin() to perf_aux_output_end(), which
 * *publishes* its trace. A *gap* is trace that could not be written. A *veto* is a reason not to
 * trace that someone else will take back: an unclaimed CPU, suspend, shutdown, throttling or a shut
 * latch.
 *
 * States. Each CPU's tracer is in one of these, which follow from its fields:
 *
 * ========  ===========================================  ==================================
 * state     when                                         left by
 * ========  ===========================================  ==================================
 * idle      no event, or it is stopped                   add(), start() or a new mapping
 * running   a transaction is open and TraceEn is set     any update
 * paused    a transaction is open, and AUX pause is on   resume, or any update
 * held      the task will wait before it runs user code  the end of that wait
 * in a gap  a veto; VMX or another user; no room         the veto's end, or the poll timer
 * stopped   a TraceStop range was hit                    the next start()
 * ========  ===========================================  ==================================
 *
 * There is one transition, serve(). It clears TraceEn, publishes if the processor cannot go on or
 * somebody asked, and then enters the first of idle, stopped, in a gap by a veto, held, in a gap,
 * paused and running that applies. Entering a gap sends one PERF_AUX_FLAG_TRUNCATED, and leaving it
 * starts with a PSB. Being held loses nothing, because only user mode is traced.
 *
 * Contexts. Every entry point runs on the tracer's own CPU with interrupts off:
 *
 * ===================  ======================================================================
 * context              entry points
 * ===================  ======================================================================
 * NMI                  the interrupt; start(), stop() and read() from an overflow or from BPF
 * scheduler            add() and del(), under the runqueue lock and ctx->lock
 * hard interrupt       the perf core's IPIs, claiming, thawing, and the tracer's irq_work
 * soft interrupt       the poll timer
 * task                 read(), the wait for the reader, suspend and panic
 * return to user mode  the notifier, after the last check for task work
 * ===================  ======================================================================
 *
 * The first two cannot arm a timer or log, so those are left to the irq_work. A task can be held
 * only from its own context: see hold_task().
 *
 * Locking. The tracer takes no lock. An entry point records a request and calls update(). One that
 * has interrupted an update returns at once, and that update serves its request. A ring is written
 * only by the CPU that has a transaction on it, which the perf core ensures. Across CPUs there are
 * only a latch's flag, a hold's task, and the reader's control page, each with its barriers named
 * where it is used. The sleeping locks are never taken here, and nest as claim_mutex, the hotplug
 * lock, and then the mutex of a CPU's perf context; latches_mutex nests in none of them.
 */

/* Polling intervals in jiffies: for the reader's progress, and for the hardware's state. */
#define POLL_READER   1
#define POLL_HARDWARE (HZ / 10)

/* Rounds of requests that one update handles before it defers the rest to the timer. */
#define MAX_ROUNDS 4

enum request {
	REQUEST_CHECK,
	REQUEST_PUBLISH,
	REQUEST_MARK_HOLD,
	REQUEST_MARK_RELEASE,
};

enum message {
	MESSAGE_ERROR,
	MESSAGE_VMX,
};

#define REQUESTS_MARK (BIT(REQUEST_MARK_HOLD) | BIT(REQUEST_MARK_RELEASE))

/**
 * struct tracer - the state of a CPU's trace unit
 * @event: the event that is scheduled in, if any
 * @handle: the AUX transaction
 * @ring: its buffer; NULL while none is open
 * @ctl: IA32_RTIT_CTL for this transaction, without TraceEn
 * @requests: a bit for each enum request that is still to be served
 * @vetoes: a bit for each enum rtit_veto in force
 * @busy: an update is in progress
 * @running: the driver has set TraceEn
 * @want_psb: the next trace is not a continuation, so it must start with a PSB
 * @trace_stopped: a TraceStop range was hit, which holds until the event is next started
 * @must_hold: an NMI found that the reader is behind, so the task must wait
 * @marked: the last HOLD or RELEASE record that was requested has been written
 * @work_will_run: the kernel checks for task work again before the caller is in user mode
 * @registered: @notifier is in this CPU's list
 * @messages: a bit for each enum message that is still to be logged
 * @poll_in: when the next update is wanted, in jiffies, or 0
 * @kick: defers work from NMI and scheduler context, where timers and printk are unsafe
 * @poll: polls for what raises no interrupt: the reader, VMXON, VMXOFF, and a lost interrupt
 * @notifier: gets from an interrupt to the task's own context
 */
struct tracer {
	struct perf_event *event;
	struct perf_output_handle handle;
	struct rtit_ring *ring;
	u64 ctl;
	unsigned long requests;
	unsigned long vetoes;
	bool busy;
	bool running;
	bool want_psb;
	bool trace_stopped;
	bool must_hold;
	bool marked;
	bool work_will_run;
	bool registered;
	unsigned long messages;
	unsigned long poll_in;
	struct irq_work kick;
	struct timer_list poll;
	struct user_return_notifier notifier;
};

static DEFINE_PER_CPU(struct tracer, tracers);

static bool trace_en(void)
{
	u64 ctl;

	rdmsrq(MSR_IA32_RTIT_CTL, ctl);
	return ctl & RTIT_CTL_TRACEEN;
}

/* The code that opens the latch or clears a veto calls update(), so there is no need to poll. */
static bool vetoed(const struct tracer *t, struct perf_event *event)
{
	struct rtit_latch *latch = to_rtit_event(event)->latch;

	return (latch && rtit_latch_shut(latch)) || READ_ONCE(t->vetoes);
}

/* A hypervisor sets CR4.VMXE before VMXON, and clears it after VMXOFF. */
static bool in_vmx(void)
{
	return rtit_hw.vmx_excludes_pt && (__read_cr4() & X86_CR4_VMXE);
}

static void poll_in(struct tracer *t, unsigned long delay)
{
	t->poll_in = delay;
	if (!timer_pending(&t->poll) || time_after(READ_ONCE(t->poll.expires), jiffies + delay))
		irq_work_queue(&t->kick);
}

static void log_later(struct tracer *t, enum message message)
{
	set_bit(message, &t->messages);
	irq_work_queue(&t->kick);
}

/*
 * Trace is lost after the end of this transaction. PARTIAL means that the cause is not a full
 * buffer.
 */
static void report_gap(struct tracer *t, struct rtit_ring *ring, bool partial)
{
	if (ring->in_gap)
		return;
	ring->in_gap = true;
	perf_aux_output_flag(&t->handle,
			     PERF_AUX_FLAG_TRUNCATED | (partial ? PERF_AUX_FLAG_PARTIAL : 0));
}

/* Returns false if something else, such as VMXON, had already cleared TraceEn. */
static bool clear_trace_en(struct tracer *t)
{
	bool intact = !t->running || trace_en();

	if (t->running && intact)
		wrmsrq(MSR_IA32_RTIT_CTL, t->ctl);
	t->running = false;
	return intact;
}

static void publish(struct tracer *t, unsigned long end)
{
	struct rtit_ring *ring = t->ring;
	unsigned long bytes = end - t->handle.head;

	if (ring->snapshot) {
		t->handle.head = end;
		bytes = ring->size;
	} else if (bytes >= t->handle.size) {
		/* A tiny buffer may now be too full to get another handle: see stop_for(). */
		report_gap(t, ring, false);
	}
	rtit_ring_disarm(ring);
	t->ring = NULL;
	/* Trace stores are weakly ordered. Pairs with the reader's acquire of aux_head. */
	wmb();
	rtit_aux_output_end(&t->handle, bytes);
}

/* Stop tracing, and end the transaction if @finish is set or the processor cannot continue it. */
static void collect(struct tracer *t, bool finish)
{
	struct rtit_ring *ring = t->ring;
	struct rtit_progress progress;
	bool intact = clear_trace_en(t);
	u64 status;

	rdmsrq(MSR_IA32_RTIT_STATUS, status);
	progress = rtit_ring_measure(ring, t->handle.head, status & RTIT_STATUS_STOPPED);

	if (status & RTIT_STATUS_ERROR) {
		log_later(t, MESSAGE_ERROR);
		intact = false;
	}
	/* Without a TraceStop range, only a STOP entry can have stopped the trace. */
	if ((status & RTIT_STATUS_STOPPED) && !rtit_filters_can_stop(t->ctl))
		progress.full = true;
	if (progress.full || !intact)
		report_gap(t, ring, !intact);
	else if (status & RTIT_STATUS_STOPPED)
		t->trace_stopped = true;

	if (finish || progress.due || ring->in_gap || t->trace_stopped)
		publish(t, progress.end);
}

static bool reader_behind(struct perf_event *event, const struct rtit_ring *ring)
{
	return to_rtit_event(event)->hold && rtit_reader_behind(ring);
}

static void unregister_notifier(struct tracer *t)
{
	if (t->registered)
		user_return_notifier_unregister(&t->notifier);
	t->registered = false;
}

/*
 * Returns true if the task is certain to wait for its reader before it runs in user mode again.
 * There is then nothing to trace. Until then, tracing continues into the room that is kept for it.
 *
 * The wait can be queued only in the task's own context. So an NMI defers to the irq_work, and an
 * interrupt to the notifier. That runs after the kernel's last check for task work, as a tracepoint
 * that reads the event may, so one more irq_work makes the task enter the kernel again.
 */
static bool hold_task(struct tracer *t, struct perf_event *event, struct rtit_ring *ring)
{
	struct rtit_hold *hold = to_rtit_event(event)->hold;

	if (in_nmi()) {
		t->must_hold = true;
		irq_work_queue(&t->kick);
		return false;
	}
	if (!in_interrupt()) {
		if (!rtit_hold_current(hold, ring))
			return false;
		irq_work_queue(&t->kick);
		return t->work_will_run;
	}
	if (rtit_hold_pending(hold))
		return true;
	if (rtit_hold_applies(hold) && rtit_user_return_list_idle()) {
		/* Registering also sets the current task's flag. */
		unregister_notifier(t);
		user_return_notifier_register(&t->notifier);
		t->registered = true;
	}
	return false;
}

/* Whether @ring can be written. If not, ends the transaction that has just begun on it. */
static bool can_write(struct tracer *t, struct perf_event *event, struct rtit_ring *ring)
{
	if (vetoed(t, event)) {
		report_gap(t, ring, true);
	} else if (reader_behind(event, ring) && hold_task(t, event, ring)) {
		/* Nothing is lost. */
	} else if (in_vmx() || trace_en()) {
		if (in_vmx())
			log_later(t, MESSAGE_VMX);
		report_gap(t, ring, true);
		poll_in(t, POLL_HARDWARE);
	} else if (!rtit_ring_arm(ring, &t->handle, rtit_reader_stride(ring, t->handle.head))) {
		report_gap(t, ring, false);
		poll_in(t, POLL_READER);
	} else {
		return true;
	}
	rtit_aux_output_end(&t->handle, 0);
	return false;
}

/*
 * Through a software event, the perf core lets an event be redirected to an AUX area that has
 * outlived the event that created it. That area may belong to another PMU. The redirected event may
 * also be one that the core would refuse to map, because its inherited child events would write
 * from several CPUs at once.
 */
static struct rtit_ring *open_ring(struct tracer *t, struct perf_event *event)
{
	struct rtit_ring *ring;

	if (event->cpu < 0 && event->attr.inherit)
		return NULL;
	ring = rtit_aux_output_begin(&t->handle, event);
	if (!ring && !vetoed(t, event))
		poll_in(t, POLL_READER);
	if (!ring || ring->pmu == event->pmu)
		return ring;

	perf_aux_output_flag(&t->handle, PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL);
	rtit_aux_output_end(&t->handle, 0);
	return NULL;
}

/* Open a transaction and program everything but IA32_RTIT_CTL. */
static bool prepare(struct tracer *t, struct perf_event *event)
{
	struct rtit_event *private = to_rtit_event(event);
	struct rtit_ring *ring = open_ring(t, event);

	if (!ring || !can_write(t, event, ring))
		return false;

	rtit_ranges_write(private->ranges, private->nr_ranges);
	t->ctl = private->ctl | (ring->output == RTIT_OUTPUT_SINGLE_RANGE ? 0 : RTIT_CTL_TOPA);
	if (t->want_psb || ring->in_gap) {
		/* This clears Stopped and Error, and a PacketByteCnt of 0 asks for a PSB. */
		wrmsrq(MSR_IA32_RTIT_STATUS, 0);
		/*
		 * In an NMI, leave LVTPC to the handler that acknowledges the interrupt. Unmasking
		 * it earlier causes spurious NMIs.
		 */
		if (!in_nmi())
			rtit_pmi_enable();
	}
	t->want_psb = false;
	ring->in_gap = false;
	t->ring = ring;
	return true;
}

/*
 * Write an AUX record with @flag. The perf core drops a record that has no data and only
 * PMU-specific flags, so add a PAD packet. During a gap, write nothing, because the PAD would end
 * the gap.
 */
static void write_mark(struct tracer *t, struct perf_event *event, u64 flag)
{
	struct rtit_ring *ring = to_rtit_event(event)->hold ? open_ring(t, event) : NULL;
	unsigned long bytes = 0;

	if (!ring)
		return;
	if (rtit_reader_may_mark(ring) && !ring->in_gap)
		bytes = rtit_ring_pad(ring, &t->handle);
	t->marked = bytes;
	if (bytes)
		perf_aux_output_flag(&t->handle, flag);
	/* As in publish(). */
	wmb();
	rtit_aux_output_end(&t->handle, bytes);
}

static bool must_yield(const struct tracer *t, struct perf_event *event)
{
	return vetoed(t, event) || in_vmx() || reader_behind(event, t->ring);
}

static void serve(struct tracer *t, unsigned long requests)
{
	struct perf_event *event = READ_ONCE(t->event);
	bool wanted = event && !(READ_ONCE(event->hw.state) & PERF_HES_STOPPED);
	bool finish = !wanted || (requests & (BIT(REQUEST_PUBLISH) | REQUESTS_MARK));

	t->must_hold = false;
	t->poll_in = 0;
	if (t->ring)
		collect(t, finish || must_yield(t, event));
	if (wanted && (requests & BIT(REQUEST_MARK_HOLD)))
		write_mark(t, event, RTIT_AUX_FLAG_HOLD);
	if (wanted && (requests & BIT(REQUEST_MARK_RELEASE)))
		write_mark(t, event, RTIT_AUX_FLAG_RELEASE);
	if (!wanted || t->trace_stopped)
		return;
	if (!t->ring && !prepare(t, event))
		return;

	if (to_rtit_event(event)->hold)
		poll_in(t, POLL_READER);
	else if (rtit_hw.vmx_excludes_pt || !t->ring->snapshot)
		poll_in(t, POLL_HARDWARE);
	if (rtit_event_paused(event))
		return;
	t->running = true;
	wrmsrq(MSR_IA32_RTIT_CTL, t->ctl | RTIT_CTL_TRACEEN);
}

/*
 * Anything that interrupts this function on its CPU runs to completion first, so plain stores are
 * enough for a lock. The rounds are limited because serve() can cause a new request every time: MSR
 * accesses have tracepoints, and a tracepoint's sample may read this event.
 */
static void update(struct tracer *t, enum request request)
{
	unsigned int rounds = 0;

	barrier();
	set_bit(request, &t->requests);
	while (READ_ONCE(t->requests) && !READ_ONCE(t->busy)) {
		if (rounds++ == MAX_ROUNDS) {
			poll_in(t, POLL_READER);
			break;
		}
		WRITE_ONCE(t->busy, true);
		serve(t, xchg(&t->requests, 0));
		barrier();
		WRITE_ONCE(t->busy, false);
	}
}

/* For the scheduler and the wait, which never run after the last check for task work. */
static void update_before_work(struct tracer *t, enum request request)
{
	t->work_will_run = true;
	update(t, request);
	t->work_will_run = false;
}

static void begin_afresh(struct tracer *t, struct perf_event *event)
{
	perf_event_addr_filters_sync(event);
	t->want_psb = true;
	t->trace_stopped = false;
	clear_bit(RTIT_VETO_THROTTLED, &t->vetoes);
	barrier();
	WRITE_ONCE(event->hw.state, 0);
}

void rtit_tracer_start(struct perf_event *event, int flags)
{
	struct tracer *t = this_cpu_ptr(&tracers);

	/* Neither a pause nor throttling has ended the trace, so a TraceStop still holds. */
	if ((flags & PERF_EF_RESUME) ||
	    (test_and_clear_bit(RTIT_VETO_THROTTLED, &t->vetoes) && !event->hw.state)) {
		update(t, REQUEST_CHECK);
		return;
	}
	begin_afresh(t, event);
	update_before_work(t, REQUEST_CHECK);
	/* Until there is a buffer, the record that announces the trace has nowhere to go. */
	if (READ_ONCE(t->ring))
		rtit_event_itrace_started(event);
}

/* A throttled event's task goes on running, so unlike any other stop, that is a gap. */
void rtit_tracer_stop(struct perf_event *event, int flags)
{
	struct tracer *t = this_cpu_ptr(&tracers);

	if (rtit_stop_is_throttle(flags))
		set_bit(RTIT_VETO_THROTTLED, &t->vetoes);
	else if (!(flags & PERF_EF_PAUSE))
		WRITE_ONCE(event->hw.state, PERF_HES_STOPPED | PERF_HES_UPTODATE);
	update(t, REQUEST_CHECK);
}

/* The driver must see each task of a lossless event being scheduled in, to make it wait. */
static void pin_context(struct perf_event *event, int count)
{
	if (to_rtit_event(event)->hold)
		rtit_context_pin(event, count);
}

int rtit_tracer_add(struct perf_event *event, int flags)
{
	struct tracer *t = this_cpu_ptr(&tracers);

	if (t->event)
		return -EBUSY;
	pin_context(event, 1);
	event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
	barrier();
	WRITE_ONCE(t->event, event);
	if (flags & PERF_EF_START)
		rtit_tracer_start(event, 0);
	return 0;
}

void rtit_tracer_del(struct perf_event *event, int flags)
{
	rtit_tracer_stop(event, PERF_EF_UPDATE);
	this_cpu_write(tracers.event, NULL);
	pin_context(event, -1);
}

/* The event has no count. A read brings aux_head up to date, so a quiet target can be flushed. */
void rtit_tracer_read(struct perf_event *event)
{
	update(this_cpu_ptr(&tracers), REQUEST_PUBLISH);
}

static bool may_run(int cpu, void *mapped)
{
	const struct perf_event *event = mapped;

	return (event->cpu < 0 || event->cpu == cpu) && READ_ONCE(per_cpu(tracers.event, cpu));
}

static void on_mapped(void *mapped)
{
	struct tracer *t = this_cpu_ptr(&tracers);
	struct perf_event *event = t->event;

	if (!event || (event != mapped && event->parent != mapped))
		return;
	if (event->hw.state & PERF_HES_STOPPED)
		begin_afresh(t, event);
	update(t, REQUEST_CHECK);
}

/* The perf core stops a running event when its buffers change, and does not start it again. */
void rtit_tracer_mapped(struct perf_event *event, struct mm_struct *mm)
{
	on_each_cpu_cond(may_run, on_mapped, event, true);
}

void rtit_tracer_retry(void)
{
	update(this_cpu_ptr(&tracers), REQUEST_CHECK);
}

void rtit_tracer_end_wait(void)
{
	update_before_work(this_cpu_ptr(&tracers), REQUEST_CHECK);
}

/*
 * Tell the reader that the current task starts waiting, or has finished waiting. Returns whether
 * the record was written.
 */
bool rtit_tracer_mark_wait(bool begins)
{
	struct tracer *t = this_cpu_ptr(&tracers);

	t->marked = false;
	update_before_work(t, begins ? REQUEST_MARK_HOLD : REQUEST_MARK_RELEASE);
	return t->marked;
}

/*
 * The trace must be stopped to find out whether it raised the interrupt. A snapshot trace never
 * interrupts, so leave it running.
 */
void rtit_tracer_interrupt(void)
{
	struct tracer *t = this_cpu_ptr(&tracers);

	if (READ_ONCE(t->busy) || (t->ring && !t->ring->snapshot))
		update(t, REQUEST_CHECK);
}

void rtit_tracer_veto(enum rtit_veto reason, bool veto)
{
	struct tracer *t = this_cpu_ptr(&tracers);

	assign_bit(reason, &t->vetoes, veto);
	update(t, REQUEST_CHECK);
	/* The CPU may be going offline, which would move the timer to another. */
	if (veto && reason == RTIT_VETO_UNCLAIMED)
		timer_delete(&t->poll);
}

/* Whether somebody else is tracing this CPU. */
bool rtit_tracer_foreign(void)
{
	struct tracer *t = this_cpu_ptr(&tracers);

	return !READ_ONCE(t->busy) && !t->running && trace_en();
}

static void on_kick(struct irq_work *work)
{
	struct tracer *t = container_of(work, struct tracer, kick);
	unsigned long delay = READ_ONCE(t->poll_in);

	if (test_and_clear_bit(MESSAGE_ERROR, &t->messages))
		pr_err_ratelimited("operational error on CPU %d\n", smp_processor_id());
	if (test_and_clear_bit(MESSAGE_VMX, &t->messages))
		pr_warn_once("this processor cannot trace while VMX is on: %s\n",
			     "unload kvm_intel, or boot with kvm.enable_virt_at_load=0");
	/* The timer wheel adds a tick. */
	if (delay)
		timer_reduce(&t->poll, jiffies + delay - 1);
	if (READ_ONCE(t->must_hold))
		update(t, REQUEST_CHECK);
}

static void on_user_return(struct user_return_notifier *notifier)
{
	struct tracer *t = container_of(notifier, struct tracer, notifier);

	unregister_notifier(t);
	update(t, REQUEST_CHECK);
}

/* VMXON clears TraceEn. A STOP entry sets Stopped, and its interrupt may be lost. */
static bool still_tracing(const struct tracer *t)
{
	u64 status;

	rdmsrq(MSR_IA32_RTIT_STATUS, status);
	return READ_ONCE(t->running) && trace_en() &&
	       !(status & (RTIT_STATUS_STOPPED | RTIT_STATUS_ERROR));
}

/* When polling only the hardware, do not stop a trace that is still running. */
static void on_poll(struct timer_list *timer)
{
	unsigned long flags;
	struct tracer *t;

	local_irq_save(flags);
	t = this_cpu_ptr(&tracers);
	if (READ_ONCE(t->poll_in) == POLL_HARDWARE && still_tracing(t))
		timer_reduce(&t->poll, jiffies + POLL_HARDWARE);
	else
		update(t, REQUEST_CHECK);
	local_irq_restore(flags);
}

void __init rtit_tracer_init(void)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		struct tracer *t = per_cpu_ptr(&tracers, cpu);

		t->vetoes = BIT(RTIT_VETO_UNCLAIMED);
		t->kick = IRQ_WORK_INIT_HARD(on_kick);
		timer_setup(&t->poll, on_poll, TIMER_PINNED);
		t->notifier.on_user_return = on_user_return;
	}
}

static int forget_notifier(void *t)
{
	local_irq_disable();
	unregister_notifier(t);
	local_irq_enable();
	return 0;
}

void rtit_tracer_exit(void)
{
	int cpu;

	cpus_read_lock();
	for_each_possible_cpu(cpu) {
		struct tracer *t = per_cpu_ptr(&tracers, cpu);

		/* A CPU that has not returned to user mode still has it. An IPI could race. */
		if (READ_ONCE(t->registered) && cpu_online(cpu))
			smp_call_on_cpu(cpu, forget_notifier, t, false);
		else if (READ_ONCE(t->registered))
			forget_notifier(t);
		irq_work_sync(&t->kick);
		timer_delete_sync(&t->poll);
	}
	cpus_read_unlock();
	/* A notifier that has unregistered itself finishes with interrupts off. */
	synchronize_rcu();
}

// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <inttypes.h>
#include <string.h>
#include "replay.h"
#include "simulate.h"

#define MAX_INSNS   400
#define CPU_RETURNS 64
#define OUTSIDE	    0x7f0000000000 /* of the address filter */

enum op {
	NOP,
	NOP5,
	JCC,
	JMP,
	CALL,
	JMP_INDIRECT,
	CALL_INDIRECT,
	RET,
	SYSCALL,
	JMP_OUT,
	NR_OPS
};

struct cpu {
	struct simulation *run;
	unsigned int seed;
	size_t nr_insns;
	struct {
		enum op op;
		u64 ip;
		size_t target;
	} insns[MAX_INSNS + 1];

	bool defers, pads, ticks, cycles;
	bool steady; /* it mostly does what it did before, so its trace repeats */
	size_t tnt_size;
	size_t psb_period;

	VEC(size_t) stack;
	size_t compressible; /* how many on top of @stack the processor remembers */
	char tnt[48];
	u64 deferred[48];
	size_t nr_deferred;
	u64 last_ip;
	size_t last_psb;
	u8 mtc;
};

static size_t pick(struct cpu *cpu, size_t limit)
{
	return rand_r(&cpu->seed) % limit;
}

/* The same, but a steady processor seldom picks other than @usual. */
static size_t vary(struct cpu *cpu, size_t limit, size_t usual)
{
	return cpu->steady && pick(cpu, 64) ? usual : pick(cpu, limit);
}

/* Direct jumps and calls go forward, so that no loop is without trace. */
static void write_program(struct cpu *cpu)
{
	static const char *const names[NR_OPS] = { "nop",  "nop5",  "jcc", "jmp",     "call",
						   "jmp*", "call*", "ret", "syscall", "jmp" };
	static const u8 sizes[NR_OPS] = { 1, 5, 6, 5, 5, 2, 2, 1, 2, 5 };
	size_t weights[NR_OPS], total = 0, count = 10 + pick(cpu, MAX_INSNS - 10);

	for (int op = 0; op < NR_OPS; op++) {
		total += pick(cpu, op <= JCC ? 40 : op >= SYSCALL ? 2 : 8) + (op == JCC);
		weights[op] = total;
	}
	cpu->nr_insns = count;
	cpu->insns[0].ip = CODE_BASE;
	for (size_t i = 0; i < count; i++) {
		enum op op = 0;

		for (size_t lot = pick(cpu, total); lot >= weights[op];)
			op++;
		op = i == count - 1 ? JMP_INDIRECT : op;
		cpu->insns[i].op = op;
		cpu->insns[i].target = op == JCC || i == count - 1 ?
					       pick(cpu, count) :
					       i + 1 + pick(cpu, MIN(count - i - 1, 12));
		cpu->insns[i + 1].ip = cpu->insns[i].ip + sizes[op];
	}
	for (size_t i = 0; i < count; i++)
		spell__code(&cpu->run->code, CODE_BASE, "%s %" PRIx64, names[cpu->insns[i].op],
			    cpu->insns[i].op == JMP_OUT ? 0x100000 + i :
							  cpu->insns[cpu->insns[i].target].ip);
}

static void put_filler(struct cpu *cpu)
{
	if (cpu->pads && !vary(cpu, 3, 1))
		bytes__put(&cpu->run->trace, 0, pick(cpu, 9));
	if (cpu->cycles && !pick(cpu, 3))
		spell__trace(&cpu->run->trace, "cyc %zx", 1 + pick(cpu, pick(cpu, 8) ? 60 : 9000));
	if (cpu->ticks && !pick(cpu, cpu->steady ? 40 : 8))
		spell__trace(&cpu->run->trace, "mtc %x", ++cpu->mtc);
}

static void put_ip(struct cpu *cpu, const char *packet, u64 ip)
{
	u64 changed = ip ^ cpu->last_ip;
	size_t form = changed >> 32 ? 3 : changed >> 16 ? 2 : 1;

	if (!vary(cpu, 8, 1))
		form = (size_t[]){ 3, 4, 6 }[pick(cpu, 3)];
	spell__trace(&cpu->run->trace, "%s/%zu %" PRIx64, packet, form, ip);
	cpu->last_ip = ip;
}

static void flush(struct cpu *cpu)
{
	if (cpu->tnt[0])
		spell__trace(&cpu->run->trace, "%s %s", strlen(cpu->tnt) > 6 ? "long-tnt" : "tnt",
			     cpu->tnt);
	for (size_t i = 0; i < cpu->nr_deferred; i++)
		put_ip(cpu, "tip", cpu->deferred[i]);
	memset(cpu->tnt, 0, sizeof(cpu->tnt));
	cpu->nr_deferred = 0;
	put_filler(cpu);
}

static void put_bit(struct cpu *cpu, bool taken)
{
	cpu->tnt[strlen(cpu->tnt)] = taken ? 'T' : 'N';
	if (strlen(cpu->tnt) == cpu->tnt_size)
		flush(cpu);
}

static void put_tip(struct cpu *cpu, size_t to, bool may_defer)
{
	cpu->deferred[cpu->nr_deferred++] = cpu->insns[to].ip;
	if (!may_defer || !cpu->defers || !cpu->tnt[0] || cpu->nr_deferred == 4)
		flush(cpu);
}

static void put_psb(struct cpu *cpu, size_t at, bool on)
{
	struct bytes *trace = &cpu->run->trace;

	if (on)
		flush(cpu);
	cpu->last_psb = trace->all.len;
	cpu->last_ip = 0;
	cpu->compressible = 0;
	spell__trace(trace, "psb; tsc %zx; tma %x; cbr 14; mode64", TSC_AT(trace->all.len),
		     cpu->mtc << 3);
	if (on)
		put_ip(cpu, "fup", cpu->insns[at].ip);
	spell__trace(trace, on ? "psbend" : "psbend; mode64");
}

/* Tracing stops, for @to if that is not 0, and goes on at @back. */
static size_t leave(struct cpu *cpu, u64 to, size_t back)
{
	if (to)
		put_ip(cpu, "pgd", to);
	else
		spell__trace(&cpu->run->trace, "pgd");
	put_filler(cpu);
	if (cpu->run->trace.all.len - cpu->last_psb > cpu->psb_period / 2 && !pick(cpu, 4)) {
		if (vec_add(&cpu->run->switches, cpu->run->trace.all.len))
			errx(1, "out of memory");
		put_psb(cpu, back, false);
	}
	put_ip(cpu, "pge", cpu->insns[back].ip);
	return back;
}

static void push(struct cpu *cpu, size_t back)
{
	size_t *top = vec_push(&cpu->stack);

	if (!top)
		errx(1, "out of memory");
	*top = back;
	cpu->compressible = MIN(cpu->compressible + 1, CPU_RETURNS);
}

static size_t pop(struct cpu *cpu)
{
	size_t to = cpu->stack.len ? cpu->stack.items[--cpu->stack.len] :
				     vary(cpu, cpu->nr_insns, 0);

	if (cpu->compressible && !cpu->run->config.no_retcomp)
		put_bit(cpu, true);
	else
		put_tip(cpu, to, false);
	cpu->compressible -= !!cpu->compressible;
	return to;
}

/* Returns the next instruction. Each indirect branch has a few targets, as real ones do. */
static size_t execute(struct cpu *cpu, size_t at)
{
	size_t target = cpu->insns[at].target,
	       some = (target + 7 * vary(cpu, 4, cpu->stack.len % 2)) % cpu->nr_insns;
	bool taken = vary(cpu, 2, target > at && at % 2);

	switch (cpu->insns[at].op) {
	case JCC:
		put_bit(cpu, taken);
		return taken ? target : at + 1;
	case CALL:
		if (target != at + 1)
			push(cpu, at + 1);
		return target;
	case JMP:
		return target;
	case CALL_INDIRECT:
		push(cpu, at + 1);
		put_tip(cpu, some, true);
		return some;
	case JMP_INDIRECT:
		if (!vary(cpu, 10, 1)) {
			flush(cpu);
			return leave(cpu, OUTSIDE + at, some);
		}
		some = vary(cpu, 10, 1) ? some : pick(cpu, cpu->nr_insns);
		put_tip(cpu, some, true);
		return some;
	case RET:
		return pop(cpu);
	case SYSCALL:
	case JMP_OUT:
		flush(cpu);
		return leave(cpu, cpu->insns[at].op == JMP_OUT ? 0x100000 + at : 0, at + 1);
	default:
		return at + 1;
	}
}

void simulate(struct simulation *run, unsigned int seed, size_t instructions)
{
	struct cpu cpu = { .run = run, .seed = seed };
	size_t at = 0;

	*run = (struct simulation){
		.config = { .cpu = { 6, 0x8f, 0 },
			    .tsc_art_numerator = 8,
			    .tsc_art_denominator = 1,
			    .max_nonturbo_ratio = 20,
			    .mtc_period = 3,
			    .tsc = true,
			    .mtc = true,
			    .no_retcomp = !pick(&cpu, 4) },
	};
	cpu.defers = pick(&cpu, 2);
	cpu.pads = pick(&cpu, 2);
	/* Each few seeds in a row have all three kinds of timing, with damage and without. */
	cpu.ticks = seed % 3;
	cpu.cycles = seed % 3 == 2;
	cpu.tnt_size = pick(&cpu, 4) ? 6 : 47;
	cpu.steady = seed % 5 >= 3;
	cpu.psb_period = 64 << pick(&cpu, 8);
	write_program(&cpu);
	put_psb(&cpu, at, true);
	for (bool done = false; !done;) {
		u64 *ip;

		done = run->ips.len == instructions;
		if (run->trace.all.len - cpu.last_psb > cpu.psb_period)
			put_psb(&cpu, at, true);
		if (done || !pick(&cpu, cpu.steady ? 3000 : 300)) {
			flush(&cpu);
			put_ip(&cpu, "fup", cpu.insns[at].ip);
			leave(&cpu, 0, at);
		}
		ip = done ? NULL : vec_push(&run->ips);
		if (ip) {
			*ip = cpu.insns[at].ip;
			at = execute(&cpu, at);
		}
	}
	spell__trace(&run->trace, "fup %" PRIx64 "; pgd", cpu.insns[at].ip);
	vec_free(&cpu.stack);
}

void simulation__free(struct simulation *run)
{
	vec_free(&run->code.all);
	vec_free(&run->trace.all);
	vec_free(&run->ips);
	vec_free(&run->switches);
}

void simulate_with_damage(struct simulation *run, unsigned int seed, size_t instructions)
{
	simulate(run, seed, instructions);
	for (unsigned int left = seed % 2 * 12; left; left--) {
		struct bytes *victim = left % 4 ? &run->trace : &run->code;

		victim->all.items[rand_r(&seed) % victim->all.len] = rand_r(&seed);
	}
}

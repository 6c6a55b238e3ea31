// SPDX-License-Identifier: GPL-2.0
/* Packets and code to control flow, case by case. replay.h explains the expected words. */
#include "replay.h"
#include <kselftest_harness.h>

#define START "psb; mode64; psbend; pge 1000; "
#define FLOW  "i1ibxwIe"

static const struct cpu_model broadwell = { 6, 0x3d, 0 }, skylake = { 6, 0x5e, 0 };
static const struct cpu_model goldmont = { 6, 0x5c, 0 }, tremont = { 6, 0x86, 0 };
static const struct cpu_model sapphire_rapids = { 6, 0x8f, 0 };

/* Each test is a process of its own, and sets these as it needs. */
static struct trace_config config = { .cpu = { 6, 0x86, 0 } };
static const char *letters = FLOW;
static const char *program;
static bool filtered; /* to the 256 bytes at CODE_BASE */

static char *decode_cut(const char *packets, unsigned int seed)
{
	struct bytes code = {}, trace = {};
	struct source *source;
	char *words;

	spell__code(&code, CODE_BASE, "%s", program ?: "nop");
	spell__trace(&trace, "%s", packets);
	source = replay__simple(&config, &code, &trace, seed);
	if (filtered)
		machine__add_filter(source__machine(source), NULL, CODE_BASE, 0x100);
	words = strdup(replay__decode(source, letters, false));
	vec_free(&code.all);
	vec_free(&trace.all);
	return words;
}

/* Every case is decoded in pieces too. */
static const char *decode(const char *packets)
{
	static char *whole;

	free(whole);
	whole = decode_cut(packets, 0);
	for (unsigned int seed = 1; seed < 4; seed++) {
		char *cut = decode_cut(packets, seed);
		bool same = !strcmp(whole, cut);

		free(cut);
		if (!same)
			return "(not the same in pieces)";
	}
	return whole;
}

#define EXPECT_FLOW(packets, words) EXPECT_STREQ(words, decode(packets))

TEST(conditional_branches_spend_tnt)
{
	program = "nop; jcc 1010; loop 1000; syscall; 1010: jmp 1000";
	EXPECT_FLOW(
		START "tnt TNT; tnt NN; pgd",
		">1000 1000 1001 1001>1010 1010 1010>1000 1000 1001 1007 1007>1000 1000 1001 1007 1009 1009>|");
	letters = "be";
	EXPECT_FLOW(START "long-tnt NTNTNTNN; pgd", ">1000 1007>1000 1007>1000 1007>1000 1009>|");
	EXPECT_FLOW(START "long-tnt; tnt NN; pgd", ">1000 1009>|");
}

TEST(returns_are_compressed_or_not)
{
	letters = "be";
	program = "call 1010; call*; syscall; 1010: ret";
	EXPECT_FLOW(START "tnt T; tip 1010; tip 1007; pgd",
		    ">1000 1000>1010 1010>1005 1005>1010 1010>1007 1007>|");
	EXPECT_FLOW(START "tnt N", ">1000 1000>1010 !mismatch");
	EXPECT_FLOW("psb; fup 1010; psbend; tnt T", "!mismatch");
}

TEST(a_return_that_is_not_compressed_still_pops)
{
	letters = "be";
	program = "call 1010; syscall; 1010: call 1020; 1020: ret; 1030: ret";
	EXPECT_FLOW(START "tip 1030; tnt T; pgd",
		    ">1000 1000>1010 1010>1020 1020>1030 1030>1005 1005>|");
}

TEST(a_call_to_the_next_instruction_is_not_pushed)
{
	letters = "be";
	program = "call 1010; syscall; 1010: call 1015; ret";
	EXPECT_FLOW(START "tnt T; pgd", ">1000 1000>1010 1010>1015 1015>1005 1005>|");
}

TEST(psb_empties_the_return_stack)
{
	letters = "be";
	program = "call 1010; syscall; 1010: nop; ret";
	EXPECT_FLOW(START "psb; fup 1011; psbend; tip 1005; pgd",
		    ">1000 1000>1010 1011>1005 1005>|");
	EXPECT_FLOW(START "psb; fup 1011; psbend; tnt T", ">1000 1000>1010 !mismatch");
}

TEST(a_tip_may_be_deferred)
{
	letters = "be";
	program = "jcc 1010; 1010: jmp*; 1020: call*; 1030: jcc 1040; 1040: syscall";
	EXPECT_FLOW(START "tnt TT; mtc 1; tip 1020; cyc 5; tip 1030; pgd",
		    ">1000 1000>1010 1010>1020 1020>1030 1030>1040 1040>|");
	EXPECT_FLOW(START "tnt TT; tnt T", ">1000 1000>1010 !mismatch");
}

TEST(without_compression_a_return_may_be_deferred_too)
{
	letters = "be";
	program = "call 1010; jcc 1020; 1010: ret; 1020: syscall";
	config.no_retcomp = true;
	EXPECT_FLOW(START "tnt T; tip 1005; pgd", ">1000 1000>1010 1010>1005 1005>1020 1020>|");
}

TEST(interrupts_come_before_an_instruction)
{
	program = "nop; nop; jmp 1010; 1010: nop; syscall; 1020: iret";
	EXPECT_FLOW(
		START "fup 1001; tip 1020; tip 1001; fup 1010; pgd; pge 1010; pgd",
		">1000 1000 1001~1020 1020 1020>1001 1001 1002 1002>1010 1010~| >1010 1010 1011 1011>|");
	/* The fault that maps the page comes before its code is needed. */
	program = "jmp 9000";
	EXPECT_FLOW(START "fup 9000; pgd", ">1000 1000 1000>9000 9000~|");
}

TEST(a_null_pointer_is_an_address_like_any_other)
{
	program = "nop; call*";
	EXPECT_FLOW(START "tip 0; fup 0; pgd", ">1000 1000 1001 1001> ~|");
}

TEST(far_transfers_need_a_tip)
{
	letters = "be";
	program = "ljmp*; lcall*; lret; int; iret; eretu; syscall; sysret; vmresume";
	EXPECT_FLOW(
		START
		"tip 1002; tip 1004; tip 1005; tip 1007; tip 1009; tip 100d; tip 100f; tip 1012; pgd",
		">1000 1000>1002 1002>1004 1004>1005 1005>1007 1007>1009 1009>100d 100d>100f 100f>1012 1012>|");
}

TEST(the_mode_decides_how_code_is_read)
{
	letters = "i1ie";
	program = "rex; nop; mov-imm; ljmp*";
	EXPECT_FLOW(START "mode32; tip 1000; mode16; tip 1000; pgd",
		    "1000 1002 1007 1000 1001 1002 1007 1000 1001 1002 1005 1006 1007");
	EXPECT_FLOW("psb; mode32; fup 1000; psbend; pgd", "1000 1001 1002 1007");
}

TEST(the_last_ip_is_reset_by_psb_and_ovf)
{
	letters = "be";
	program = "jmp*";
	EXPECT_FLOW(START "pgd 7f0000000000; psb; fup/1 1000; psbend; pgd",
		    ">1000 1000>7f0000000000| 1000>|");
	EXPECT_FLOW(START "pgd 7f0000000000; ovf; fup/1 1000; pgd",
		    ">1000 1000>7f0000000000| !overflow >1000 1000>|");
}

TEST(filters_end_the_flow_at_any_branch)
{
	letters = "be";
	program = "jmp 1010; 1010: call 2000; jcc 3000; ret";
	EXPECT_FLOW(START "pgd 2000; pge 1015; pgd; pge 101b; pgd 4000; stop",
		    ">1000 1000>1010 1010>2000| >1015 1015>3000| >101b 101b>4000|");
}

TEST(a_write_of_cr3_ends_the_flow_unless_it_had_a_pip)
{
	letters = "be";
	program = "mov-cr3; sysret";
	EXPECT_FLOW(START "pgd", ">1000 1000>|");
	EXPECT_FLOW(START "pip 2468; pgd", ">1000 1003>|");
}

TEST(vmcs_mnt_and_pebs_blocks_carry_no_flow)
{
	program = "nop; jcc 1010; 1010: syscall";
	EXPECT_FLOW(
		START
		"vmcs 5; mnt 7; bbp 81; bip4 4; bep+ip; fup 1001; trig+ip 1; fup 1001; trig+icnt 1; tnt T; pgd",
		">1000 1000 trig(1)1001 trig(1)1001 1001 1001>1010 1010 1010>|");
}

TEST(transactions_begin_commit_and_abort)
{
	program = "xbegin 1010; nop; xend; syscall; 1010: syscall";
	EXPECT_FLOW(START "xbegin; fup 1000; xend; fup 1007; pgd",
		    ">1000 transactions(1)1000 1000 1006 transactions(0)1007 1007 100a 100a>|");
	EXPECT_FLOW(START "xbegin; fup 1000; xabort; fup 1006; tip 1010; pgd",
		    ">1000 transactions(1)1000 1000 transactions(2)1006 1006~1010 1010 1010>|");
}

TEST(ptwrite_binds_to_its_fup)
{
	program = "nop; ptwrite; jmp 1001";
	EXPECT_FLOW(START "ptw4+ip 5; fup 1001; ptw8+ip 6; fup 1001",
		    ">1000 1000 ptwrite(5)1001 1001 1005 1005>1001 ptwrite(6)1001 1001");
	EXPECT_FLOW(START "ptw4 7", ">1000 ptwrite(7)1000");
}

TEST(power_events_share_a_fup)
{
	letters = "pe";
	program = "nop; nop; syscall";
	EXPECT_FLOW(START "mwait 60; pwre 6200; exstop+ip; fup 1001; cbr 8; pwrx 166; cbr 8; pgd",
		    "psb(0) mwait(60)1001 pwre(6200)1001 exstop(0)1001 cbr(8)1001 pwrx(166)1001");
	EXPECT_FLOW("pad; psb; cbr 9; fup 1000; psbend; pwre 80; exstop",
		    "psb(1)1000 cbr(9)1000 pwre(80)1000 exstop(0)1000");
}

TEST(event_trace_names_interrupts_and_changes_of_if)
{
	const char *packets =
		"psb; mode64+if; fup 1000; psbend; evd-pfa 5; cfe e01; fup 1001; mode64;"
		"tip 1010; cfe 82; fup 1010; mode64+if; tip 1001; mode64; fup 1001; pgd";

	letters = "bIe";
	program = "nop; cli; syscall; 1010: iret";
	config.event_trace = true;
	EXPECT_FLOW(
		packets,
		"evt(e)1001 iflag(0)1001 1001~1010 evt(0)1010 iflag(1)1010 1010>1001 iflag(0)1001 1002>|");
	config.event_trace = false;
	EXPECT_FLOW(packets, "evt(e)1001 1001~1010 evt(0)1010 1010>1001 1002>|");
}

TEST(events_are_reported_without_branch_tracing)
{
	config.no_branch = true;
	EXPECT_FLOW("psb; psbend; ptw4+ip 5; fup 4000; fup 5000", "ptwrite(5)4000");
}

TEST(an_overflow_resumes_at_fup_or_pge)
{
	program = "nop; syscall";
	EXPECT_FLOW(START "ovf; mtc 1; fup 1001; pgd", ">1000 !overflow >1001 1001 1001>|");
	EXPECT_FLOW(START "ovf; psb; psbend; pge 1001; pgd", ">1000 !overflow >1001 1001 1001>|");
	EXPECT_FLOW(START "fup 1000; ovf; fup 1001; pgd", ">1000 !overflow >1001 1001 1001>|");
	EXPECT_FLOW("psb; tsc 1; ovf; fup 1001; pgd", "!overflow >1001 1001 1001>|");
}

TEST(after_an_error_the_next_ip_resumes)
{
	config.cpu = skylake;
	letters = "be";
	program = "jcc 1000; jmp*; 1010: syscall; 1020: jmp 1020; 1030: nop; invalid";
	EXPECT_FLOW(START "tip 1010; pgd", ">1000 !mismatch >1010 1010>|");
	EXPECT_FLOW(START "fup 1010; tip 1010; pgd", ">1000 !mismatch >1010 1010~1010 1010>|");
	EXPECT_FLOW(START "psb; fup 1010; psbend; pgd", ">1000 !mismatch 1010>|");
	EXPECT_FLOW(START "tnt N; tip 9000; tnt T; tip 9100; tnt T; tip 1010; pgd",
		    ">1000 1006>9000 !no_code >9100 >1010 1010>|");
	EXPECT_FLOW(START "tnt N; tip 1030; tip 1010; pgd",
		    ">1000 1006>1030 !unknown_instruction >1010 1010>|");
	EXPECT_FLOW(START "tnt N; tip 1020; tnt T; tip 1010; pgd",
		    ">1000 1006>1020 1020>1020 !endless_loop >1010 1010>|");
}

/* The skipped bits may have been for branches after that TIP. */
TEST(after_an_error_a_tip_that_may_be_deferred_does_not_resume)
{
	static const char packets[] = START "tip 9000; tnt TT; tip 1010; tnt N; pgd; pge 1016; pgd";

	letters = "be";
	program = "jmp*; 1010: jcc 1020; syscall; 1020: syscall";
	config.cpu = goldmont;
	EXPECT_FLOW(packets, ">1000 1000>9000 !no_code >1016 1016>|");
	EXPECT_FLOW(START "tip 9000; tip 1010; tnt N; pgd",
		    ">1000 1000>9000 !no_code >1010 1016>|");
	config.cpu = skylake;
	EXPECT_FLOW(packets, ">1000 1000>9000 !no_code >1010 1016>| >1016 1016>|");
}

TEST(a_return_that_an_error_lost_is_blamed_on_that_error)
{
	config.cpu = skylake;
	letters = "be";
	program = "call 1010; syscall; 1010: call*; jmp 1017; ret";
	EXPECT_FLOW(START "tip 9000; tip 1012; tnt T; pgd",
		    ">1000 1000>1010 1010>9000 !no_code >1012 1012>1017 !no_code");
	EXPECT_FLOW(START "tip 9000; psb; fup 1012; psbend; tnt T",
		    ">1000 1000>1010 1010>9000 !no_code 1012>1017 !mismatch");
}

#define KERNEL "ffff800000000000"

TEST(an_error_in_the_kernel_leaves_the_returns_of_user_mode)
{
	config.cpu = skylake;
	letters = "be";
	program = "call 1010; syscall; 1010: syscall; ret; 1020: ret";
	EXPECT_FLOW(START "tip " KERNEL "; tnt TN; tip 1012; tnt T; pgd",
		    ">1000 1000>1010 1010>" KERNEL " !no_code >1012 1012>1005 1005>|");
	/* A signal handler has other callers. */
	EXPECT_FLOW(START "tip " KERNEL "; tnt TN; tip 1020; tnt T; pgd",
		    ">1000 1000>1010 1010>" KERNEL " !no_code >1020 !no_code");
}

/* As in libipt's issue 118. */
TEST(the_tip_of_a_return_may_be_deferred)
{
	letters = "be";
	program = "ret; 1010: jcc 1020; 1020: syscall";
	config.cpu = goldmont;
	EXPECT_FLOW(START "tnt T; tip 1010; pgd", ">1000 1000>1010 1010>1020 1020>|");
	config.cpu = skylake;
	EXPECT_FLOW(START "tnt T; tip 1010; pgd", ">1000 !mismatch >1010 1010>1020|");
}

TEST(a_direct_branch_into_missing_code_keeps_the_instructions_before_it)
{
	config.cpu = skylake;
	letters = "i1ie";
	program = "nop; nop; call 9000; syscall";
	EXPECT_FLOW(START "fup 9010; pgd", "1000 1001 1002 !no_code");
	EXPECT_FLOW(START "tnt T", "1000 1001 1002 !no_code");
	EXPECT_FLOW(START "pgd", "1000 1001 1002 !no_code");
	EXPECT_FLOW(START "pgd 9010", "1000 1001 1002 !no_code");
	EXPECT_FLOW(START "tip 1007; pgd", "1000 1001 1002 !no_code 1007");
	EXPECT_FLOW(START "psb; fup 1007; psbend; pgd", "1000 1001 1002 !no_code 1007");
}

TEST(instructions_that_are_newer_than_the_disassembler)
{
	letters = "i1ie";
	program = "nop; raw d5 00 a1 0d 10 0 0 0 0 0 0; raw cc; nop; nop"; /* JMPABS */
	EXPECT_FLOW(START "tip 100d; fup 100e; pgd", "1000 1001 100d");
	program = "nop; raw d5 18 89 c0; nop; nop"; /* MOV with REX2 */
	EXPECT_FLOW(START "fup 1006; pgd", "1000 1001 1005");
	program = "nop; raw 62 f4 64 18 ff f1; nop; nop"; /* PUSH2 */
	EXPECT_FLOW(START "fup 1008; pgd", "1000 1001 1007");
	program = "raw d5 10 ff d0; syscall; 1010: ret"; /* CALL *%r16 */
	EXPECT_FLOW(START "tip 1010; tnt T; pgd", "1000 1010 1004");
}

TEST(after_damage_only_a_psb_resumes)
{
	letters = "be";
	program = "jmp*";
	EXPECT_FLOW("tip 1000; " START "raw 05; tip 1000; tip 1000; psb; fup 1000; psbend; pgd",
		    ">1000 !bad_packet 1000>|");
}

static const char *const not_in_psb[] = {
	"tnt T",  "tip 1000", "pge 1000", "pgd", "stop",  "ptw4 1",    "exstop", "mwait 1",
	"pwre 1", "pwrx 1",   "bbp 1",	  "bep", "cfe 1", "evd-pfa 1", "trig 1", "psb",
};

TEST(misplaced_in_psb)
{
	static const char *const allowed[] = { "pad",	"tsc 1",  "tma 1",  "mtc 1",
					       "cyc 1", "cbr 1",  "mode64", "xbegin",
					       "pip 1", "vmcs 1", "mnt 1" };
	char packets[128];

	letters = "e";
	for (size_t i = 0; i < ARRAY_SIZE(not_in_psb); i++) {
		snprintf(packets, sizeof(packets), "psb; pad; %s", not_in_psb[i]);
		EXPECT_FLOW(packets, "!misplaced_packet");
	}
	for (size_t i = 0; i < ARRAY_SIZE(allowed); i++) {
		snprintf(packets, sizeof(packets), "psb; %s; psbend", allowed[i]);
		EXPECT_FLOW(packets, "");
	}
}

TEST(misplaced_between_fup_and_tip)
{
	static const char *const also_not[] = { "fup 1000", "tsc 1", "tma 1", "xbegin", "psbend" };
	static const char *const allowed[] = { "pad",	 "mtc 1", "cyc 1",  "cbr 1",
					       "mode64", "pip 1", "vmcs 1", "mnt 1" };
	char packets[128];

	letters = "e";
	for (size_t i = 0; i < ARRAY_SIZE(not_in_psb) + ARRAY_SIZE(also_not); i++) {
		const char *packet = i < ARRAY_SIZE(not_in_psb) ?
					     not_in_psb[i] :
					     also_not[i - ARRAY_SIZE(not_in_psb)];

		snprintf(packets, sizeof(packets), START "fup 1000; %s", packet);
		EXPECT_FLOW(packets, i >= 1 && i <= 3 ? "" : "!misplaced_packet");
	}
	letters = "be";
	for (size_t i = 0; i < ARRAY_SIZE(allowed); i++) {
		snprintf(packets, sizeof(packets), START "fup 1000; %s; tip 1000", allowed[i]);
		EXPECT_FLOW(packets, ">1000 1000~1000");
	}
}

TEST(misplaced_on_their_own)
{
	letters = "e";
	EXPECT_FLOW("psb; psbend; tnt T", "!misplaced_packet");
	EXPECT_FLOW("psb; psbend; tip 1000", "!misplaced_packet");
	EXPECT_FLOW("psb; psbend; pgd", "!misplaced_packet");
	EXPECT_FLOW("psb; psbend; pge", "!misplaced_packet");
	EXPECT_FLOW("psb; psbend; psbend", "!misplaced_packet");
	EXPECT_FLOW(START "pge 1000", "!misplaced_packet");
	EXPECT_FLOW(START "tip", "!misplaced_packet");
}

/* The flow on a processor with the erratum, and on one without. */
#define EXPECT_ERRATUM(with, without, packets, forgiven, strict) \
	do {                                                     \
		config.cpu = with;                               \
		EXPECT_FLOW(packets, forgiven);                  \
		config.cpu = without;                            \
		EXPECT_FLOW(packets, strict);                    \
	} while (0)

TEST(bdm70_pge_after_psb_with_fup)
{
	program = "syscall";
	EXPECT_ERRATUM(broadwell, tremont, "psb; mode64; fup 1000; psbend; mtc 1; pge 1000; pgd",
		       ">1000 1000 1000>|", "!misplaced_packet >1000 1000 1000>|");
}

TEST(bdm64_wrong_target_before_an_abort)
{
	letters = "be";
	program = "jcc 1010; jmp*; 1010: nop; 1020: syscall";
	EXPECT_ERRATUM(broadwell, skylake, START "tnt N; xabort; fup 1010; tip 1020; pgd",
		       ">1000 1010~1020 1020>|", ">1000 !mismatch >1010 1010~1020 1020>|");
}

TEST(skd007_ovf_inside_cyc)
{
	letters = "be";
	program = "syscall; syscall";
	EXPECT_ERRATUM(skylake, tremont, START "raw f7; ovf; fup 1002; pgd",
		       ">1000 !overflow >1002 1002>|", ">1000 !mismatch >1002 1002~|");
}

TEST(skd010_no_fup_after_ovf)
{
	letters = "be";
	program = "syscall";
	EXPECT_ERRATUM(skylake, sapphire_rapids, START "ovf; tnt T; tip 1000; pgd",
		       ">1000 !overflow >1000 1000>|",
		       ">1000 !overflow !misplaced_packet >1000 1000>|");
	config.cpu = skylake;
	letters = "bxe";
	EXPECT_FLOW(START "ovf; xbegin; fup 1000; pgd",
		    ">1000 !overflow >1000 transactions(1)1000 1000>|");
	EXPECT_FLOW(START "ovf; psb; fup 1000; psbend; pgd", ">1000 !overflow 1000>|");
	EXPECT_FLOW(START "ovf; pgd; pge 1000; pgd", ">1000 !overflow >1000 1000>|");
}

TEST(skd022_fup_at_vm_entry)
{
	program = "vmresume";
	EXPECT_ERRATUM(skylake, broadwell, START "fup 1000; pgd", ">1000 1000 1000>|",
		       ">1000 1000~|");
}

TEST(skl014_pgd_without_ip)
{
	letters = "be";
	program = "jmp 1010; 1010: call 1100; 1100: syscall";
	filtered = true;
	EXPECT_ERRATUM(skylake, sapphire_rapids, START "pgd", ">1000 1000>1010 1010>1100|",
		       ">1000 1000>1010 1010>1100 1100>|");
}

TEST(apl11_pgd_after_ovf)
{
	letters = "e";
	EXPECT_ERRATUM(tremont, broadwell, START "ovf; pgd; pge 1000", "!overflow",
		       "!overflow !misplaced_packet");
}

TEST(apl12_fup_after_ovf_while_off)
{
	letters = "i1ie";
	program = "nop; syscall";
	EXPECT_ERRATUM(goldmont, tremont, "psb; psbend; ovf; fup 1000; pge 1001; pgd",
		       "!overflow 1001", "!overflow !misplaced_packet 1001");
	config.cpu = goldmont;
	EXPECT_FLOW("psb; psbend; ovf; fup 1000; psb; psbend; pge 1001; pgd", "!overflow 1001");
}

TEST(goldmont_fup_after_int)
{
	letters = "i1ie";
	program = "int; nop";
	EXPECT_ERRATUM(goldmont, tremont, START "fup 1002; pgd", "1000", "!mismatch");
}

#define HOPS "qibxwpIe"
#define HOP  "psb(0) >1000 1000 "

TEST(hops_ignore_tnt_and_code)
{
	letters = HOPS;
	EXPECT_FLOW(START "tnt TNT; tip 5000; tip; pgd 6000; pge 7000; pgd",
		    HOP "5000 >6000| >7000 7000");
	EXPECT_FLOW(START "ovf; fup 5000", HOP "!overflow >5000 5000");
}

TEST(in_hops_a_fup_is_an_instruction_and_a_branch)
{
	letters = HOPS;
	EXPECT_FLOW(START "fup 5000; tip 6000", HOP "5000 5000~6000 6000");
	EXPECT_FLOW(START "fup 5000; pgd 6000", HOP "5000 5000~6000| 6000");
	EXPECT_FLOW(START "fup 5000; pgd", HOP "5000 5000~|");
	EXPECT_FLOW(START "xabort; fup 5000; tip 6000",
		    HOP "5000 transactions(2)5000 5000~6000 6000");
	EXPECT_FLOW(START "cfe e01; fup 5000; tip 6000", HOP "evt(e)5000 5000 5000~6000 6000");
}

TEST(in_hops_a_fup_with_no_tip_due_is_no_branch)
{
	letters = HOPS;
	EXPECT_FLOW(START "ptw4+ip 1; fup 5000; tip 6000", HOP "5000 ptwrite(1)5000 6000");
	EXPECT_FLOW(START "exstop+ip; fup 5000; tip 6000", HOP "exstop(0)5000 5000 6000");
	EXPECT_FLOW(START "mwait 1; fup 5000; tip 6000", HOP "mwait(1)5000 5000 6000");
	EXPECT_FLOW(START "mwait 1; pwre 2; fup 5000; tip 6000",
		    HOP "mwait(1)5000 pwre(2)5000 5000 6000");
	EXPECT_FLOW(START "xbegin; fup 5000; tip 6000", HOP "5000 transactions(1)5000 6000");
	EXPECT_FLOW(START "xend; fup 5000; tip 6000", HOP "5000 transactions(0)5000 6000");
	EXPECT_FLOW(START "pgd; fup 5000; pge 6000", HOP "5000 >6000 6000");
	config.no_branch = true;
	EXPECT_FLOW("psb; psbend; fup 5000; fup 6000", "psb(0) 5000 6000");
}

TEST(psb_only_mode_reads_only_psb)
{
	letters = "qqie";
	EXPECT_FLOW("psb; fup 5000; psbend; tip 6000; raw 05; psb; psbend; psb; fup 7000; psbend",
		    "5000 7000");
}

TEST(a_trace_without_tnt_is_hopped)
{
	letters = "i1ie";
	config.no_tnt = true;
	EXPECT_FLOW(START "tip 5000", "1000 5000");
}

TEST(instructions_are_sampled_by_count)
{
	letters = "i3i";
	program = "nop; nop; nop; jcc 1000; syscall";
	EXPECT_FLOW(START "tnt TTN; pgd", "1002 1001 1000 1003");
	letters = "i1is2";
	EXPECT_FLOW(START "tnt N; pgd", "1002 1003 1009");
}

TEST_HARNESS_MAIN

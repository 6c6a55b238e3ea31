// SPDX-License-Identifier: GPL-2.0
/* The fields of packets in the public interface. */
#include <intel-pt.h>
#include "rtit.h"
#include "spell.h"
#include <kselftest_harness.h>

static VEC(struct rtit_decoded_packet) packets;
static VEC(struct rtit_packet) raws;

static int keep(const struct rtit_decoded_packet *packet, void *context __maybe_unused)
{
	return vec_add(&packets, *packet) ?: vec_add(&raws, *packet->raw);
}

static void decode(const void *bytes, size_t size)
{
	static struct rtit_source *source;

	packets.len = 0;
	raws.len = 0;
	if ((!source && rtit_source__open_memory(&source, NULL, NULL)) ||
	    rtit_source__set_trace(source, &(struct iovec){ (void *)bytes, size }, 1, NULL) ||
	    rtit_source__decoded_packets(source, keep, NULL, NULL))
		abort();
}

static const struct rtit_decoded_packet *last_of(const char *spelling)
{
	struct bytes trace = {};

	spell__trace(&trace, "%s", spelling);
	decode(trace.all.items, trace.all.len);
	vec_free(&trace.all);
	return &packets.items[packets.len - 1];
}

#define IS(name) (ours->type == RTIT_PACKET_##name)

static bool same_ip(const union rtit_payload *ours, const struct pt_packet_ip *theirs)
{
	return ours->ip.ipc == theirs->ipc && ours->ip.bits == theirs->ip;
}

static bool is_same(const struct rtit_decoded_packet *ours, const struct pt_packet *theirs)
{
	const union rtit_payload *a = &ours->payload;
	const typeof(theirs->payload) *b = &theirs->payload;

	switch (theirs->type) {
	case ppt_pad:
		return IS(PAD);
	case ppt_psb:
		return IS(PSB);
	case ppt_psbend:
		return IS(PSBEND);
	case ppt_ovf:
		return IS(OVF);
	case ppt_stop:
		return IS(STOP);
	case ppt_fup:
		return IS(FUP) && same_ip(a, &b->ip);
	case ppt_tip:
		return IS(TIP) && same_ip(a, &b->ip);
	case ppt_tip_pge:
		return IS(TIP_PGE) && same_ip(a, &b->ip);
	case ppt_tip_pgd:
		return IS(TIP_PGD) && same_ip(a, &b->ip);
	case ppt_tnt_8:
	case ppt_tnt_64:
		return (theirs->type == ppt_tnt_8 ? IS(TNT_8) : IS(TNT_64)) &&
		       a->tnt.count == b->tnt.bit_size && a->tnt.bits == b->tnt.payload;
	case ppt_mode:
		if (b->mode.leaf == pt_mol_tsx)
			return IS(MODE_TSX) && a->tsx.intx == b->mode.bits.tsx.intx &&
			       a->tsx.abrt == b->mode.bits.tsx.abrt;
		return IS(MODE_EXEC) && a->exec.csl == b->mode.bits.exec.csl &&
		       a->exec.csd == b->mode.bits.exec.csd;
	case ppt_pip:
		return IS(PIP) && a->pip.cr3 == b->pip.cr3 && a->pip.nr == b->pip.nr;
	case ppt_vmcs:
		return IS(VMCS) && a->vmcs == b->vmcs.base;
	case ppt_cbr:
		return IS(CBR) && a->cbr == b->cbr.ratio;
	case ppt_tsc:
		return IS(TSC) && a->tsc == b->tsc.tsc;
	case ppt_tma:
		return IS(TMA) && a->tma.ctc == b->tma.ctc && a->tma.fc == b->tma.fc;
	case ppt_mtc:
		return IS(MTC) && a->mtc == b->mtc.ctc;
	case ppt_cyc:
		return IS(CYC) && a->cyc == b->cyc.value;
	case ppt_mnt:
		return IS(MNT) && a->mnt == b->mnt.payload;
	case ppt_exstop:
		return IS(EXSTOP) && ours->fup_follows == b->exstop.ip;
	case ppt_mwait:
		return IS(MWAIT) && a->mwait.hints == b->mwait.hints &&
		       a->mwait.ext == b->mwait.ext;
	case ppt_pwre:
		return IS(PWRE) && a->pwre.state == b->pwre.state &&
		       a->pwre.sub_state == b->pwre.sub_state;
	case ppt_pwrx:
		return IS(PWRX) && a->pwrx.last == b->pwrx.last &&
		       a->pwrx.deepest == b->pwrx.deepest &&
		       (a->pwrx.wake_reason & ~2) ==
			       (b->pwrx.interrupt | b->pwrx.store << 2 | b->pwrx.autonomous << 3);
	case ppt_ptw:
		return IS(PTW) && a->ptw.value == b->ptw.payload &&
		       a->ptw.size == 4 << b->ptw.plc && ours->fup_follows == b->ptw.ip;
	default:
		return false;
	}
}

TEST(fields_are_libipts)
{
	static const char *const rare[] = { "psb",	     "mnt 1122334455667788",
					    "tma 123004567", "mode32",
					    "xabort",	     "xbegin" };
	struct bytes trace = {};
	unsigned int seed = 1;
	u64 seen = 0;

	for (size_t round = 0; round < 50000; round++) {
		struct pt_config config = { .size = sizeof(config) };
		struct pt_packet_decoder *decoder;
		struct pt_packet theirs;
		int size;

		trace.all.len = 0;
		if (round < ARRAY_SIZE(rare))
			spell__trace(&trace, "%s", rare[round]);
		else if (round % 2)
			bytes__put(&trace, 2, 1);
		while (trace.all.len < 16)
			bytes__put(&trace, rand_r(&seed) % 4 ? rand_r(&seed) : 0, 1);
		config.begin = trace.all.items;
		config.end = config.begin + trace.all.len;
		decoder = pt_pkt_alloc_decoder(&config);
		pt_pkt_sync_set(decoder, 0);
		size = pt_pkt_next(decoder, &theirs, sizeof(theirs));
		pt_pkt_free_decoder(decoder);
		/* libipt leaves reserved modes to its next layer. */
		if (size < 0 || (theirs.type == ppt_mode && (config.begin[1] & 3) == 3))
			continue;
		decode(config.begin, size);
		ASSERT_EQ(1U, packets.len);
		ASSERT_TRUE(is_same(packets.items, &theirs))
		TH_LOG("%s in round %zu", raws.items->name, round);
		seen |= BIT(packets.items->type);
	}
	EXPECT_EQ(BIT(RTIT_PACKET_PWRX + 1) - BIT(RTIT_PACKET_PAD), seen);
	vec_free(&trace.all);
}

#define EXPECT_FIELD(value, field, name, spelling)                      \
	do {                                                            \
		EXPECT_EQ(RTIT_PACKET_##name, last_of(spelling)->type); \
		EXPECT_EQ(value, (long)last_of(spelling)->field);       \
	} while (0)

TEST(fields_that_libipt_lacks_are_the_manuals)
{
	EXPECT_FIELD(1, payload.exec.iflag, MODE_EXEC, "mode64+if");
	/* libipt 2.0 takes this from bit 3, and perf from bit 7. */
	EXPECT_FIELD(1, payload.pwre.hw, PWRE, "pwre 6280");
	EXPECT_FIELD(5, payload.bbp.type, BBP, "bbp 85");
	EXPECT_FIELD(4, payload.bbp.item_size, BBP, "bbp 85");
	EXPECT_FIELD(1, payload.bip.id, BIP, "bbp 85; bip4 7");
	EXPECT_FIELD(7, payload.bip.value, BIP, "bbp 85; bip4 7");
	EXPECT_FIELD(1, fup_follows, BEP, "bep+ip");
	EXPECT_FIELD(1, payload.cfe.type, CFE, "cfe e81");
	EXPECT_FIELD(14, payload.cfe.vector, CFE, "cfe e81");
	EXPECT_FIELD(1, fup_follows, CFE, "cfe e81");
	EXPECT_FIELD(2, payload.evd.type, EVD, "raw 02 53 02 9 0 0 0 0 0 0 0");
	EXPECT_FIELD(0x7000, payload.evd.value, EVD, "evd-pfa 7000");
	EXPECT_FIELD(3, payload.trig.trbv, TRIG, "trig+icnt 10003");
	EXPECT_FIELD(256, payload.trig.icnt, TRIG, "trig+icnt 10003");
	EXPECT_FIELD(1, payload.trig.icntv, TRIG, "trig+icnt 10003");
	EXPECT_FIELD(1, payload.trig.mult, TRIG, "raw d9 20 1");
}

TEST(an_ip_is_whole_or_absent)
{
	EXPECT_FIELD(0x7f0000001234, payload.ip.address, TIP, "fup 7f0000005678; tip; tip/1 1234");
	EXPECT_FIELD(0x1234, payload.ip.address, TIP, "fup 7f0000005678; psb; tip/1 1234");
	EXPECT_FIELD(-0x1000, payload.ip.address, TIP_PGE, "pge fffffffff000");
	EXPECT_FIELD(0, payload.ip.address, TIP_PGD, "psb; tip 1000; pgd");
	EXPECT_FIELD(0, payload.ip.address, TIP, "tip/1 1234");
	EXPECT_FIELD(0, payload.ip.address, TIP, "psb; raw 05; tip/1 1234");
}

TEST(damage_has_its_types)
{
	EXPECT_EQ(RTIT_PACKET_BAD, last_of("pad; raw 05")->type);
	EXPECT_EQ(RTIT_PACKET_TRUNCATED, last_of("pad; pad; raw 19 1 2")->type);
	EXPECT_EQ(2U, raws.items[2].offset);
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0
/*
 * libipt_edges TRACE CODE ADDRESS: print "FROM TO 1" each time that libipt's instruction decoder
 * passes a near jump, a near call or a conditional branch.
 */
#include <err.h>
#include <fcntl.h>
#include <intel-pt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* The branch whose target is not yet known, or 0. */
static uint64_t from;

static void arrive(uint64_t to)
{
	if (from && to)
		printf("%" PRIx64 " %" PRIx64 " 1\n", from, to);
	from = 0;
}

static int take_event(struct pt_insn_decoder *decoder)
{
	struct pt_event event;
	int status = pt_insn_event(decoder, &event, sizeof(event));

	if (status < 0)
		return status;
	if (event.type == ptev_disabled)
		arrive(event.ip_suppressed ? 0 : event.variant.disabled.ip);
	else if (event.type == ptev_async_disabled)
		arrive(event.variant.async_disabled.at);
	else if (event.type == ptev_async_branch)
		arrive(event.variant.async_branch.from);
	return status;
}

static int take_instruction(struct pt_insn_decoder *decoder)
{
	struct pt_insn insn = {};
	int status = pt_insn_next(decoder, &insn, sizeof(insn));

	arrive(insn.ip);
	if (insn.iclass == ptic_jump || insn.iclass == ptic_call || insn.iclass == ptic_cond_jump)
		from = insn.ip;
	return status;
}

int main(int argc, char **argv)
{
	struct pt_config config = { .size = sizeof(config) };
	int fd = argc == 4 ? open(argv[1], O_RDONLY) : -1, status;
	off_t size = lseek(fd, 0, SEEK_END);
	struct pt_insn_decoder *decoder;

	config.begin = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (config.begin == MAP_FAILED)
		errx(2, "usage: libipt_edges TRACE CODE ADDRESS");
	config.end = config.begin + size;
	decoder = pt_insn_alloc_decoder(&config);
	if (!decoder || pt_image_add_file(pt_insn_get_image(decoder), argv[2], 0, UINT32_MAX, NULL,
					  strtoull(argv[3], NULL, 0)) < 0)
		errx(1, "libipt could not start");
	for (status = pt_insn_sync_forward(decoder); status >= 0;)
		status = status & pts_event_pending ? take_event(decoder) :
						      take_instruction(decoder);
	if (status != -pte_eos)
		errx(1, "%s", pt_errstr(pt_errcode(status)));
	return 0;
}

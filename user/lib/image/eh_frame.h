/* SPDX-License-Identifier: GPL-2.0 */
/* The functions that .eh_frame describes. libdw finds its entries, but not their addresses. */
#ifndef RTIT_IMAGE_EH_FRAME_H
#define RTIT_IMAGE_EH_FRAME_H

#include <gelf.h>
#include "util/types.h"

/* Reading past @end gives zeroes. */
struct eh_reader {
	const u8 *at;
	const u8 *end;
	u64 bias; /* from @at to its address in the object */
	u8 pointer_size;
};

/* NULL if there is no such section. */
Elf_Data *eh_reader__open(Elf *elf, const char *name, struct eh_reader *reader);
u8 eh_reader__byte(struct eh_reader *reader);
u64 eh_reader__leb128(struct eh_reader *reader);
/* A value in one of the DW_EH_PE_* encodings that compilers use here. */
u64 eh_reader__encoded(struct eh_reader *reader, u8 encoding);

struct fde {
	u64 start;
	u64 end;
	u64 lsda; /* the address of its language-specific data area, or 0 */
	bool is_signal_frame;
};

/* Call @visit for each FDE until it returns other than 0, and return that. */
int eh_frame__visit(Elf *elf, int (*visit)(void *context, const struct fde *fde), void *context);

#endif

// SPDX-License-Identifier: GPL-2.0
/* Whether the guest's kernel has freed a page, read from its struct page. */
#include "emulator.h"

#define PAGE_TAIL	   BIT(0)
#define PGTY_SLAB	   0xf5
#define PGTY_LARGE_KMALLOC 0xf8

struct linux_page {
	u64 flags;
	u64 compound_head;
	u64 unused[4];
	u32 page_type;
	u32 refcount;
	u64 memcg;
};

/* The address of Linux's array of struct page, or 0 if it is not known. */
u64 pages_vmemmap;

/* If the state is unknown, as when the page tables hide the kernel, treat the page as in use. */
bool page_is_free(struct vcpu *v, u64 address)
{
	struct linux_page page;
	u32 type;

	if (!pages_vmemmap ||
	    !qemu_peek(v, pages_vmemmap + address / PAGE_BYTES * sizeof(page), &page, sizeof(page)))
		return false;
	/* Tail pages hold no references, and in recent kernels neither does kmalloc() memory. */
	type = page.page_type >> 24;
	return !page.refcount && !(page.compound_head & PAGE_TAIL) && type != PGTY_SLAB &&
	       type != PGTY_LARGE_KMALLOC;
}

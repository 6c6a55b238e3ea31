/* SPDX-License-Identifier: GPL-2.0 */
/* Decoding a trace of this process and its kernel with libipt. */
#ifndef VM_TESTS_IPT_H
#define VM_TESTS_IPT_H

#include <intel-pt.h>

#define IPT_PACKET_TYPES 64

struct decoded {
	uint64_t instructions, errors;
	uint64_t packets[IPT_PACKET_TYPES]; /* by enum pt_packet_type */
	uint64_t cr3; /* of the first PIP */
	uint64_t ptwrite_sum;
	uint64_t lowest_ip, highest_ip;
	uint64_t first_tsc, last_tsc;
};

void ipt_decode(uint8_t *trace, size_t size, unsigned int mtc_freq, struct decoded *decoded);

#endif

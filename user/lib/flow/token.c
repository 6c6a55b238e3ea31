// SPDX-License-Identifier: GPL-2.0
#include "flow/token.h"

struct token_forms token_forms[2];

static void set_form(unsigned int index, u8 code, u8 size)
{
	bool has_ip = code >= TOKEN_TIP && code != TOKEN_PGD_BARE;

	for (int has_switches = 0; has_switches <= (code != TOKEN_PGE); has_switches++) {
		struct token_forms *forms = &token_forms[has_switches];

		forms->sizes[index] = size;
		forms->updates[index] = size ? BIT(8 * size) - 1 - ANY_CODE : 0;
		forms->masks[index] = token__of(has_ip ? UINT64_MAX : 0, code);
	}
}

static void __attribute__((constructor)) fill_token_forms(void)
{
	for (unsigned int code = TNT_EMPTY + 1; code < NR_TOKEN_CODES; code++) {
		set_form(TOKEN_REST + code, code, 0);
		if (code < TOKEN_TIP)
			set_form(code << 1, code, 1);
	}
	for (unsigned int ip_bytes = 1; ip_bytes <= 3; ip_bytes++) {
		set_form(ip_bytes << 5 | OPCODE_TIP, TOKEN_TIP, 1 + 2 * ip_bytes);
		set_form(ip_bytes << 5 | OPCODE_TIP_PGE, TOKEN_PGE, 1 + 2 * ip_bytes);
		set_form(ip_bytes << 5 | OPCODE_TIP_PGD, TOKEN_PGD, 1 + 2 * ip_bytes);
	}
	for (unsigned int byte = 0; byte < 256; byte += 2)
		token_forms->after_packet[byte] = UINT32_MAX << 1;
	token_forms->after_packet[OPCODE_EXTENDED] = UINT32_MAX << LONG_TNT_SIZE;
	for (unsigned int ip_bytes = 1; ip_bytes <= IP_BYTES_FULL; ip_bytes++)
		token_forms->after_packet[ip_bytes << 5 | OPCODE_TIP] =
			UINT32_MAX << (ip_bytes == IP_BYTES_FULL ? 9 : 1 + 2 * MIN(ip_bytes, 3));
	set_form(OPCODE_TIP_PGD, TOKEN_PGD_BARE, 1);
}

/* Lists what a function's instructions refer to, which leads to what has no symbol. */
#pragma once

#include "user/arch/aarch64/encoding.h"

enum operand_use {
	USE_CALL,
	USE_BRANCH,
	USE_ADDRESS, /* It is made from a page that adrp has given. */
	USE_OFFSET,  /* It is added to any other register. */
};

struct operand {
	enum operand_use use;
	uint64_t value;
};

/* Returns them as struct operand, in the order of the code. Branches are not followed. */
GArray *operands_in_code(const uint8_t *code, size_t size, uint64_t address);

/* mrs xT, tpidr_el0 */
static inline bool reads_thread_pointer(uint32_t word)
{
	return (word & 0xffffffe0) == 0xd53bd040;
}

/* Tells whether the lowest five bits may name a general register that gets a new value. */
bool may_write_first_register(uint32_t word);

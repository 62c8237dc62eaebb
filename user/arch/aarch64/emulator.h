/* Reads the instructions that machine_step follows. */
#pragma once

#include "user/arch/aarch64/encoding.h"
#include "user/arch/machine.h"

/* Returns 0, which is a trap, if the instruction cannot be read. */
uint32_t instruction_at(struct machine_code *code, uint64_t address);

/* Tells whether the instruction puts this system call's number in x8. */
static inline bool loads_call_number(uint32_t word, uint32_t number)
{
	return (word & 0x7fffffff) == (0x52800000 | number << 5 | CPU_X8);
}

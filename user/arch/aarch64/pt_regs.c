#include <linux/futex.h>

#include "user/arch/aarch64/system_calls.h"
#include "user/arch/arch.h"

#define PSTATE_32_BIT 0x10

/* The start of the kernel's struct pt_regs. */
struct saved_state {
	uint64_t registers[REGISTER_COUNT];
	uint64_t pstate;
	uint64_t first_argument;
	int32_t system_call;
};

const uint8_t arch_saved_registers[REGISTER_COUNT] = {
	0,  1,	2,  3,	4,  5,	6,  7,	8,  9,	10, 11, 12, 13, 14, 15, 16,
	17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32,
};

bool arch_load_registers(const void *kernel_registers, uint64_t registers[REGISTER_COUNT])
{
	const struct saved_state *cpu = kernel_registers;

	memcpy(registers, cpu->registers, sizeof(cpu->registers));
	return !(cpu->pstate & PSTATE_32_BIT);
}

uint64_t arch_awaited_futex(const void *kernel_registers)
{
	const struct saved_state *cpu = kernel_registers;
	int command = (int)cpu->registers[CPU_X1] & FUTEX_CMD_MASK;
	bool waits = command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET;

	return cpu->system_call == CALL_FUTEX && waits ? cpu->first_argument : 0;
}

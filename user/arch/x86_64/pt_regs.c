#include "user/arch/arch.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <sys/user.h>

#define CODE_SEGMENT_32_BIT 0x23

/* The kernel's struct pt_regs is the start of this one. */
#define SAVED(name) (offsetof(struct user_regs_struct, name) / WORD_SIZE)

const uint8_t arch_saved_registers[REGISTER_COUNT] = {
	SAVED(rax), SAVED(rdx), SAVED(rcx), SAVED(rbx), SAVED(rsi), SAVED(rdi),
	SAVED(rbp), SAVED(rsp), SAVED(r8),  SAVED(r9),	SAVED(r10), SAVED(r11),
	SAVED(r12), SAVED(r13), SAVED(r14), SAVED(r15), SAVED(rip),
};

bool arch_load_registers(const void *kernel_registers, uint64_t registers[REGISTER_COUNT])
{
	const struct user_regs_struct *cpu = kernel_registers;

	for (size_t i = 0; i < REGISTER_COUNT; i++)
		memcpy(&registers[i], (const char *)cpu + arch_saved_registers[i] * WORD_SIZE,
		       WORD_SIZE);
	return (cpu->cs & 0xffff) != CODE_SEGMENT_32_BIT;
}

uint64_t arch_awaited_futex(const void *kernel_registers)
{
	const struct user_regs_struct *cpu = kernel_registers;
	int command = (int)cpu->rsi & FUTEX_CMD_MASK;
	bool waits = command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET;

	return cpu->orig_rax == SYS_futex && waits ? cpu->rdi : 0;
}

#include "user/arch/arch.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <sys/user.h>

#define CODE_SEGMENT_32_BIT 0x23

bool arch_load_registers(const void *kernel_registers, uint64_t registers[REGISTER_COUNT])
{
	/* The kernel's struct pt_regs is the start of this one. */
	const struct user_regs_struct *cpu = kernel_registers;
	const uint64_t by_number[REGISTER_COUNT] = { cpu->rax, cpu->rdx, cpu->rcx, cpu->rbx,
						     cpu->rsi, cpu->rdi, cpu->rbp, cpu->rsp,
						     cpu->r8,  cpu->r9,	 cpu->r10, cpu->r11,
						     cpu->r12, cpu->r13, cpu->r14, cpu->r15,
						     cpu->rip };

	memcpy(registers, by_number, sizeof(by_number));
	return (cpu->cs & 0xffff) != CODE_SEGMENT_32_BIT;
}

uint64_t arch_awaited_futex(const void *kernel_registers)
{
	const struct user_regs_struct *cpu = kernel_registers;
	int command = (int)cpu->rsi & FUTEX_CMD_MASK;
	bool waits = command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET;

	return cpu->orig_rax == SYS_futex && waits ? cpu->rdi : 0;
}

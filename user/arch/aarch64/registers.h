/* These are the registers of arm64, by their DWARF numbers. Include them through arch.h. */
#pragma once

/* clang-format off */
enum cpu_register {
	CPU_X0, CPU_X1, CPU_X2, CPU_X3, CPU_X4, CPU_X5, CPU_X6, CPU_X7, CPU_X8, CPU_X9,
	CPU_X10, CPU_X11, CPU_X12, CPU_X13, CPU_X14, CPU_X15, CPU_X16, CPU_X17, CPU_X18, CPU_X19,
	CPU_X20, CPU_X21, CPU_X22, CPU_X23, CPU_X24, CPU_X25, CPU_X26, CPU_X27, CPU_X28,
	CPU_FP,
	CPU_LR, /* A cursor knows it only in a frame that was interrupted. */
	CPU_SP,
	CPU_PC,
	REGISTER_COUNT,
};
/* clang-format on */

/* Tells which word of the kernel's struct pt_regs each is. */
extern const uint8_t arch_saved_registers[REGISTER_COUNT];

#define ARCH_PROCESSOR PROCESSOR_AARCH64
#define CPU_RETURN_COLUMN CPU_LR /* where CFI has the return address */
#define CPU_SYSCALL_RESULT CPU_X0
#define USER_ADDRESS_BITS 48

/* Strips a return address of its signature, which fills the bits above the kernel's addresses. */
static inline uint64_t arch_code_address(uint64_t return_address)
{
	uint64_t address = return_address & ((UINT64_C(1) << USER_ADDRESS_BITS) - 1);

#ifdef __aarch64__
	/* A kernel may use fewer bits. Without pointer authentication, xpaclri does nothing. */
	__asm__("mov x30, %0; hint #7; mov %0, x30" : "+r"(address) : : "x30");
#endif
	return address;
}

#define CALLEE_SAVED_REGISTERS (REGISTER_BIT(CPU_FP + 1) - REGISTER_BIT(CPU_X19))

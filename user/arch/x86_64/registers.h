/* These are the registers of x86-64, by their DWARF numbers. Include them through arch.h. */
#pragma once

enum cpu_register {
	CPU_AX,
	CPU_DX,
	CPU_CX,
	CPU_BX,
	CPU_SI,
	CPU_DI,
	CPU_FP,
	CPU_SP,
	CPU_8,
	CPU_9,
	CPU_10,
	CPU_11,
	CPU_12,
	CPU_13,
	CPU_14,
	CPU_15,
	CPU_PC,
	REGISTER_COUNT,
};

/* Tells which word of the kernel's struct pt_regs each is. */
extern const uint8_t arch_saved_registers[REGISTER_COUNT];

#define ARCH_PROCESSOR PROCESSOR_X86_64
#define CPU_RETURN_COLUMN CPU_PC /* where CFI has the return address */
#define CPU_SYSCALL_RESULT CPU_AX
#define USER_ADDRESS_BITS 47

/* Strips a return address of its signature, on a processor that adds one. */
#define arch_code_address(return_address) (return_address)

#define CALLEE_SAVED_REGISTERS                                                                     \
	(REGISTER_BIT(CPU_BX) | REGISTER_BIT(CPU_FP) | REGISTER_BIT(CPU_12) |                      \
	 REGISTER_BIT(CPU_13) | REGISTER_BIT(CPU_14) | REGISTER_BIT(CPU_15))

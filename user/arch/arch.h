/*
 * This is all that the rest of jitprof knows of a processor. The Makefile's ARCH selects one. That
 * need not be the compiler's target, since replays of one processor run on another. So nothing in a
 * processor's folder may take a number or a layout from the system's headers.
 *
 * A new processor is a folder user/arch/NAME, where NAME starts the output of `cc -dumpmachine`,
 * and one line below. The folder defines all that this file declares. Its registers.h defines what
 * x86_64/registers.h does, but for the registers other than CPU_PC, CPU_SP and CPU_FP.
 * docs/internals/extending.md lists what else a processor needs.
 */
#pragma once

#include "resolve/base/processor.h"
#include "user/arch/rule.h"

#if defined(ARCH_x86_64)
#include "user/arch/x86_64/registers.h"
#elif defined(ARCH_aarch64)
#include "user/arch/aarch64/registers.h"
#else
#error "user/arch has no folder for this processor"
#endif

#define REGISTER_BIT(number) (UINT64_C(1) << (number))
#define ALL_REGISTERS (REGISTER_BIT(REGISTER_COUNT) - 1)
#define WORD_SIZE UINT64_C(8)

/* Takes the kernel's struct pt_regs, and returns false for a thread that runs 32-bit code. */
bool arch_load_registers(const void *kernel_registers, uint64_t registers[REGISTER_COUNT]);

/* Takes the same, and returns the address of the futex that a system call waits on, or 0. */
uint64_t arch_awaited_futex(const void *kernel_registers);

/* These lead out of a function that has no frame, and of one that has set up the frame pointer. */
extern const struct rule arch_frameless_rule;
extern const struct rule arch_frame_pointer_rule;

/* Tells whether fp links the frame into the chain of frame pointers. sp is 0 if it is not known. */
bool arch_frame_is_chained(const struct rule *rule, uint64_t sp, uint64_t fp);

/* Tells whether CFI might be describing the parent of this thread, which has just been made. */
bool arch_may_be_new_thread(const uint64_t registers[REGISTER_COUNT]);

/* Tells whether the frame keeps the stack aligned, as that of a function that calls must. */
bool arch_rule_is_aligned(const struct rule *rule);

/* Returns the instruction's length. *target is where it jumps or branches to, or else 0. */
size_t arch_jump_at(const uint8_t *bytes, size_t size, uint64_t address, uint64_t *target);

/* The functions below read code that has no unwind information, through this. */
struct machine_code {
	/* Points at the code from an address on. *size is less than `wanted` only where it ends. */
	const uint8_t *(*at)(struct machine_code *code, uint64_t address, size_t wanted,
			     size_t *size);
};

enum call_check {
	CALL_UNREADABLE,
	CALL_ABSENT,
	CALL_PRESENT
};

/* Tells whether a call instruction ends at the address, as one does before a return address. */
enum call_check arch_call_before(struct machine_code *code, uint64_t address);

/* Tells whether a signal handler returns to this address. */
bool arch_is_sigreturn(struct machine_code *code, uint64_t address);

enum code_trait {
	CODE_IS_ENTRY =
		1 << 0, /* A function may start here, and no call or handler returns here. */
	CODE_ENDS_IN_TRAP =
		1 << 1, /* A few instructions lead straight to one that must never run. */
	CODE_STARTS_THREAD = 1 << 2, /* The system call clone comes before, and exit comes after. */
	CODE_FOLLOWS_CLONE = 1 << 3, /* The instruction just before is the system call clone. */
	CODE_IS_TRAMPOLINE =
		1 << 4, /* It follows the call in a stub that only passes control on. */
};

unsigned int arch_code_traits(struct machine_code *code, uint64_t pc);

/*
 * Each of these derives the rule at pc, which the caller checks and frees. Each returns NULL if it
 * can prove nothing, so a port can start with NULL everywhere and get only more truncated stacks.
 *
 * The first follows a path from pc to a return, and stops at `end` unless that is 0. With
 * frames_are_chained, a path to where the frame pointer is set up will do as well.
 */
struct rule *arch_rule_from_epilogue(struct machine_code *code, uint64_t pc, uint64_t end,
				     bool frames_are_chained);

/* Follows a path from the function's start to pc. */
struct rule *arch_rule_from_prologue(struct machine_code *code, uint64_t start, uint64_t end,
				     uint64_t pc);

/* Serves frameless code that has moved sp by a varying amount, and the return address with it. */
struct rule *arch_rule_from_shifted_stack(struct machine_code *code, uint64_t start, uint64_t end,
					  uint64_t pc);

/* Searches backward for the start of a function that has no symbol. */
struct rule *arch_rule_from_nearest_prologue(struct machine_code *code, uint64_t pc);

/* Takes the function's start from the call before its return address. */
struct rule *arch_rule_from_call(struct machine_code *code, uint64_t return_address, uint64_t pc);

/* Serves the code that a signal handler returns to. */
struct rule *arch_rule_from_sigreturn(struct machine_code *code, uint64_t pc);

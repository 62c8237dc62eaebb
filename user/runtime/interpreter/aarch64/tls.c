/* Compilers and linkers have many forms for each model, so the code is run on symbolic values. */
#include "user/runtime/interpreter/tls.h"

#include "user/arch/aarch64/emulator.h"
#include "user/arch/aarch64/operands.h"
#include "user/runtime/interpreter/tls_values.h"

#define MAX_INSTRUCTIONS 64
#define RESERVED_SIZE 16 /* above the thread pointer */

/* A descriptor's argument is an offset or a pointer. Nothing is mapped below the highest offset. */
const struct tls_abi tls_abi = { .glibc_dtv = 0,
				 .musl_dtv = -8,
				 .lowest_offset = RESERVED_SIZE,
				 .highest_offset = 2 * MIB - 1 };

struct run {
	struct value registers[CPU_SP + 1];
	uint64_t pc;
	uint64_t caller; /* where the call that is being followed returns to, or 0 */
	struct tls_access found;
};

static const struct value unknown = { 0 };

static struct value load(struct run *run, struct value address)
{
	if (is_constant(address))
		return (struct value){ .is_known = true,
				       .model = TLS_INITIAL_EXEC,
				       .slot = address.constant };
	if (address.is_known && address.has_thread_pointer &&
	    (address.model || (int64_t)address.constant >= RESERVED_SIZE))
		run->found = (struct tls_access){ .model = address.model ? address.model
									 : TLS_LOCAL_EXEC,
						  .slot = address.slot,
						  .addend = (int64_t)address.constant };
	return unknown;
}

/* Returns what the instruction leaves in its first register. */
static struct value result_of(struct run *run, uint32_t word, uint64_t address)
{
	struct value base = run->registers[bits_of(word, 5, 5)];
	struct value index = run->registers[bits_of(word, 16, 5)];
	struct value old = run->registers[bits_of(word, 0, 5)];
	uint64_t half = (uint64_t)bits_of(word, 5, 16) << 16 * bits_of(word, 21, 2);

	if (reads_thread_pointer(word))
		return (struct value){ .is_known = true, .has_thread_pointer = true };
	if (adrp_page(word, address))
		return constant(adrp_page(word, address));
	if ((word & 0xff800000) == 0x91000000) /* add xD, xN, #n */
		return add(base, constant(bits_of(word, 10, 12) << 12 * bits_of(word, 22, 1)));
	if ((word & 0xffe0fc00) == 0x8b000000) /* add xD, xN, xM */
		return add(base, index);
	if ((word & 0xffe0ffe0) == 0xaa0003e0) /* mov */
		return index;
	if ((word & 0xff800000) == 0xd2800000) /* movz */
		return constant(half);
	if ((word & 0xff800000) == 0xf2800000 && is_constant(old)) /* movk, which follows movz */
		return constant(old.constant | half);
	if ((word & 0xffc00000) == 0xf9400000) /* ldr xT, [xN, #n] */
		return load(run, add(base, constant(bits_of(word, 10, 12) * WORD_SIZE)));
	if ((word & 0xffe0fc00) == 0xf8606800) /* ldr xT, [xN, xM] */
		return load(run, add(base, index));
	return may_write_first_register(word) ? unknown : old;
}

/* A descriptor's function is given its own slot, and changes no other register. */
static bool call_descriptor(struct run *run, uint32_t word)
{
	struct value target = run->registers[bits_of(word, 5, 5)];
	struct value slot = run->registers[CPU_X0];

	run->registers[CPU_X0] =
		(struct value){ .is_known = true, .model = TLS_DESCRIPTOR, .slot = slot.constant };
	return is_constant(slot) && target.is_known && target.slot == slot.constant;
}

/*
 * Conditional branches are not taken. Ruby reads its variable in a function of its own, so one
 * level of calls is followed. Returns false where the path ends.
 */
static bool step(struct run *run, uint32_t word)
{
	uint64_t address = run->pc;

	run->pc += INSTRUCTION_SIZE;
	if (is_direct_call(word) && !run->caller) {
		run->caller = run->pc;
		run->pc = branch_target(word, address);
	} else if (is_call(word)) {
		return !is_direct_call(word) && call_descriptor(run, word);
	} else if (is_direct_jump(word)) {
		run->pc = branch_target(word, address);
	} else if (is_return(word) && run->caller) {
		run->pc = run->caller;
		run->caller = 0;
	} else {
		run->registers[bits_of(word, 0, 5)] = result_of(run, word, address);
		run->registers[CPU_SP] = unknown;
		return !is_return(word) && !is_indirect_jump(word) && !is_trap(word);
	}
	return true;
}

struct tls_access tls_access_of_code(struct machine_code *code, uint64_t function)
{
	struct run run = { .pc = function };

	for (int count = 0; count < MAX_INSTRUCTIONS && !run.found.model; count++) {
		if (!step(&run, instruction_at(code, run.pc)))
			break;
	}
	return run.found;
}

/*
 * TurboFan's call for more memory is out of line. It jumps back to where the allocator's top is
 * moved on, which is kept at a distance from the root register, and the object is filled in next.
 */
#include "user/arch/x86_64/emulator.h"
#include "user/runtime/v8/processor.h"

#define MAX_INSTRUCTIONS 96

/* The register that addresses the memory that the instruction stores to, if it does. */
static ZydisRegister base_of_store(const struct instruction *instruction)
{
	const ZydisDecodedOperand *to = &instruction->operands[0];
	bool is_store = instruction->decoded.operand_count_visible &&
			to->type == ZYDIS_OPERAND_TYPE_MEMORY &&
			to->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;

	return is_store ? to->mem.base : ZYDIS_REGISTER_NONE;
}

uint64_t v8_after_first_store(const struct v8_heap *heap, uint64_t return_address)
{
	uint64_t pc = return_address;
	bool has_moved_top = false;

	for (int i = 0; i < MAX_INSTRUCTIONS; i++) {
		uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
		struct instruction instruction;

		if (!instruction_decode(bytes,
					process_read_some(heap->process, pc, bytes, sizeof(bytes)),
					&instruction))
			return 0;
		pc += instruction.decoded.length;

		ZydisRegister base = base_of_store(&instruction);

		if (instruction.decoded.mnemonic == ZYDIS_MNEMONIC_JMP &&
		    instruction.operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
			pc += (uint64_t)instruction.operands[0].imm.value.s;
		else if (instruction.decoded.meta.branch_type != ZYDIS_BRANCH_TYPE_NONE)
			return 0;
		else if (base == ZYDIS_REGISTER_R13)
			has_moved_top = true;
		else if (base && base != ZYDIS_REGISTER_RBP && base != ZYDIS_REGISTER_RSP)
			return has_moved_top ? pc : 0;
	}
	return 0;
}

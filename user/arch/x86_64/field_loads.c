#include "user/arch/field_loads.h"

#include <Zydis/Zydis.h>

static bool is_field_load(const ZydisDecodedOperand *operand, uint32_t offset)
{
	return operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->size == 32 &&
	       operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ &&
	       operand->mem.disp.value == offset && operand->mem.base != ZYDIS_REGISTER_RIP &&
	       operand->mem.base != ZYDIS_REGISTER_RSP;
}

bool code_loads_field(const uint8_t *code, size_t size, uint32_t offset)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction instruction;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	for (size_t at = 0; ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code + at, size - at,
								&instruction, operands));
	     at += instruction.length) {
		for (size_t i = 0; i < instruction.operand_count_visible; i++) {
			if (is_field_load(&operands[i], offset))
				return true;
		}
	}
	return false;
}

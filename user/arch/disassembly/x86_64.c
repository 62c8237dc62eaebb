#include <Zydis/Zydis.h>

#include "user/arch/disassembly/decoders.h"

struct listed_instruction disassemble_x86_64(const uint8_t *bytes, size_t size, uint64_t address)
{
	struct listed_instruction listed = { .length = 1, .text = "(bad)" };
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction instruction;
	ZydisFormatter formatter;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, size, &instruction, operands)))
		return listed;
	ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
	ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
	ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
				  ZYDIS_PADDING_DISABLED);
	ZydisFormatterFormatInstruction(&formatter, &instruction, operands,
					instruction.operand_count_visible, listed.text,
					sizeof(listed.text), address, NULL);
	listed.length = instruction.length;
	if (instruction.raw.imm[0].is_relative) {
		listed.target =
			address + instruction.length + (uint64_t)instruction.raw.imm[0].value.s;
		listed.is_jump = instruction.meta.category != ZYDIS_CATEGORY_CALL;
	} else if (instruction.raw.imm[0].size == 64) {
		/* JITs make a far call by loading its address into a register. */
		listed.target = instruction.raw.imm[0].value.u;
	}
	return listed;
}

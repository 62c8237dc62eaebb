/* Decodes the instructions that machine_step follows. */
#pragma once

#include <Zydis/Zydis.h>

#include "user/arch/machine.h"

struct instruction {
	ZydisDecodedInstruction decoded;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

bool instruction_decode(const uint8_t *bytes, size_t size, struct instruction *instruction);

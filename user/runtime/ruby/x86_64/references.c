#include <Zydis/Zydis.h>

#include "user/runtime/ruby/processor.h"

#define MAX_SEARCHED_SIZE (16 * KIB)

static uint64_t reference_in(const ZydisDecodedInstruction *instruction, uint64_t next,
			     enum reference_kind kind)
{
	if (!(instruction->attributes & ZYDIS_ATTRIB_IS_RELATIVE) ||
	    instruction->raw.imm[0].is_relative != (kind == REFERENCE_CODE))
		return 0;
	return next + (uint64_t)(kind == REFERENCE_CODE ? instruction->raw.imm[0].value.s
							: instruction->raw.disp.value);
}

GArray *ruby_references_of(struct mapped_file *file, uint64_t function, enum reference_kind kind)
{
	GArray *found = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	struct native_symbol bounds = native_names_bounds(file->names, function);
	uint8_t code[MAX_SEARCHED_SIZE];
	size_t size = bounds.start == function ? MIN(bounds.size, sizeof(code)) : 0;
	ZydisDecodedInstruction instruction;
	ZydisDecoder decoder;

	size = elf_file_read(file->elf, function, code, size);
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	for (size_t at = 0;
	     at < size && ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, code + at,
								     size - at, &instruction));) {
		at += instruction.length;

		uint64_t address = reference_in(&instruction, function + at, kind);

		if (address && address - function >= bounds.size)
			g_array_append_val(found, address);
	}
	return found;
}

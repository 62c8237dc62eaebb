#include "user/arch/disassembly/disassembly.h"

struct listed_instruction disassemble(enum processor processor, const uint8_t *bytes, size_t size,
				      uint64_t address)
{
	struct listed_instruction data = { .length = 1 };

	if (processor == PROCESSOR_X86_64)
		return disassemble_x86_64(bytes, size, address);
	if (processor == PROCESSOR_AARCH64 && size >= sizeof(uint32_t))
		return disassemble_aarch64(bytes, address);
	g_snprintf(data.text, sizeof(data.text), ".byte 0x%02x", bytes[0]);
	return data;
}

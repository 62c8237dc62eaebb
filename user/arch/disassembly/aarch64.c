#include <capstone.h>

#include "user/arch/aarch64/encoding.h"
#include "user/arch/disassembly/decoders.h"

struct listed_instruction disassemble_aarch64(const uint8_t *bytes, uint64_t address)
{
	struct listed_instruction listed = { .length = INSTRUCTION_SIZE };
	cs_insn *decoded = NULL;
	csh decoder = 0;
	uint32_t word;

	memcpy(&word, bytes, sizeof(word));
	listed.target = branch_target(word, address);
	listed.is_jump = listed.target && !is_call(word);
	if (cs_open(CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, &decoder) == CS_ERR_OK &&
	    cs_disasm(decoder, bytes, INSTRUCTION_SIZE, address, 1, &decoded)) {
		g_snprintf(listed.text, sizeof(listed.text), "%s%s%s", decoded->mnemonic,
			   *decoded->op_str ? " " : "", decoded->op_str);
		cs_free(decoded, 1);
	} else {
		g_snprintf(listed.text, sizeof(listed.text), ".word 0x%08x", word);
	}
	cs_close(&decoder);
	return listed;
}

/* The input is arm64 code. fuzz.mk builds this with that processor's folder, on any host. */
#include "tests/fuzz/common/fuzz.h"
#include "user/arch/arch.h"
#include "user/arch/disassembly/disassembly.h"

#define START 0x10000
#define MAX_PLACES 16

struct input {
	struct machine_code code;
	const uint8_t *bytes;
	size_t size;
};

static const uint8_t *code_at(struct machine_code *code, uint64_t address,
			      size_t wanted G_GNUC_UNUSED, size_t *size)
{
	const struct input *input = (struct input *)code;
	uint64_t offset = MIN(address - START, input->size);

	*size = input->size - offset;
	return input->bytes + offset;
}

static void check(struct rule *rule)
{
	if (!rule)
		return;
	require(rule->cfa.base < CPU_PC && rule->value_count <= REGISTER_COUNT);
	for (size_t i = 0; i < rule->value_count; i++)
		require(rule->values[i].target < REGISTER_COUNT);
	arch_frame_is_chained(rule, START, START);
	rule_free(rule);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct input input = { .code.at = code_at, .bytes = bytes, .size = size };
	struct machine_code *code = &input.code;

	for (size_t offset = 0; offset < MIN(size, MAX_PLACES * sizeof(uint32_t));
	     offset += sizeof(uint32_t)) {
		uint64_t pc = START + offset;

		check(arch_rule_from_epilogue(code, pc, 0, true));
		check(arch_rule_from_prologue(code, START, START + size, pc));
		check(arch_rule_from_shifted_stack(code, START, START + size, pc));
		check(arch_rule_from_call(code, START + sizeof(uint32_t), pc));
		check(arch_rule_from_sigreturn(code, pc));
		arch_code_traits(code, pc);
		require(*disassemble(PROCESSOR_AARCH64, bytes + offset, size - offset, pc).text);
	}
	check(arch_rule_from_nearest_prologue(code,
					      START + size / sizeof(uint32_t) * sizeof(uint32_t)));
	return 0;
}

/* What V8 is told of x86-64 code without a decoder. */
#include "tests/unit/unit.h"
#include "user/arch/x86_64/emulator.h"
#include "user/runtime/v8/processor.h"
#include "user/runtime/v8/shapes.h"

#define CODE 0x10000
#define STACK 0x7000

TEST(a_shape_agrees_with_the_decoder_whatever_was_seen_before)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];

	for (int i = 0; i < 100000; i++) {
		size_t size = (size_t)g_rand_int_range(random, 1, sizeof(bytes) + 1);
		struct instruction instruction;
		struct shape shape;

		for (size_t j = 0; j < size; j++)
			bytes[j] = (uint8_t)g_rand_int(random);
		if (!instruction_decode(bytes, size, &instruction))
			continue;

		ZydisInstructionCategory category = instruction.decoded.meta.category;
		bool is_direct = (category == ZYDIS_CATEGORY_COND_BR ||
				  category == ZYDIS_CATEGORY_UNCOND_BR) &&
				 instruction.operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
				 instruction.operands[0].imm.is_relative;

		require(shape_decode(bytes, size, &shape), "no shape in round %d", i);
		require(shape.length == instruction.decoded.length, "the length in round %d", i);
		require(shape.distance == (is_direct ? instruction.operands[0].imm.value.s : 0),
			"the distance in round %d", i);
		require(!shape_decode(bytes, shape.length - 1, &shape), "a part in round %d", i);
	}
}

static bool has_built_frame(const char *before_pc, uint64_t at_sp, uint64_t above_sp)
{
	struct process *process = process_new(0, NULL);
	struct mapping *mapping = mapping_new(&(struct mapping){
		.start = CODE, .end = CODE + 4 * KIB, .path = "", .backing = BACKING_JIT });
	const uint64_t stack[] = { at_sp, above_sp };
	uint8_t code[128] = { 0 };
	struct snapshot snapshot = {
		.registers = { [CPU_PC] = CODE + sizeof(code) / 2, [CPU_SP] = STACK },
		.stack = { { .address = STACK,
			     .size = sizeof(stack),
			     .bytes = (const uint8_t *)stack } },
		.code = { .address = CODE, .size = sizeof(code), .bytes = code },
	};
	struct cursor cursor = cursor_start(process, &snapshot);

	for (size_t i = 0; before_pc[i]; i++)
		code[sizeof(code) / 2 - strlen(before_pc) + i] = (uint8_t)before_pc[i];
	address_space_map(&process->space, mapping);
	mapping_unref(mapping);

	bool result = v8_has_built_frame(&cursor);

	process_unref(process);
	return result;
}

TEST(a_frame_is_not_taken_for_built_in_a_prologue_or_an_epilogue)
{
	ck_assert(has_built_frame("\x90", 1, 1));
	ck_assert(!has_built_frame("\x90", CODE + 5, 1));
	/* push rbp */
	ck_assert(!has_built_frame("\x55", STACK + 64, CODE + 5));
	/* mov rsp, rbp; pop rbp; pop r10 */
	ck_assert(!has_built_frame("\x48\x8b\xe5\x5d\x41\x5a", 1, 1));
}

#include <Zydis/Zydis.h>

#include "user/runtime/erlang/processor.h"

#define MAX_FRAME_SIZE (64 * 1024)
#define MODRM_REGISTER 3

const struct erlang_processor erlang_processor = {
	.runs_on_erlang_stack = true,
	.stack_register = CPU_SP,
	.kept_register = CPU_FP,
	.saved_words = 16,
};

const struct stack_state erlang_state_outside_bodies = { 0 };

struct sweep {
	struct stack_state state;
	bool has_frame_pointers;
	GHashTable *labels; /* the states that jumps bring to offsets further on */
};

static bool decode(struct bytes code, size_t at, ZydisDecodedInstruction *instruction)
{
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
	return at < code.size && ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(
					 &decoder, NULL, (const uint8_t *)code.data + at,
					 code.size - at, instruction));
}

static bool is_relative_to_pc(const ZydisDecodedInstruction *instruction)
{
	return instruction->raw.disp.size && !instruction->raw.modrm.mod &&
	       instruction->raw.modrm.rm == 5;
}

static uint64_t operand_of(const ZydisDecodedInstruction *instruction, uint64_t next,
			   enum operand_kind kind)
{
	uint64_t displacement = (uint64_t)instruction->raw.disp.value;

	if (kind == OPERAND_CALLEE)
		return instruction->mnemonic == ZYDIS_MNEMONIC_CALL && instruction->raw.imm[0].size
			       ? next + (uint64_t)instruction->raw.imm[0].value.s
			       : 0;
	if (is_relative_to_pc(instruction))
		return kind == OPERAND_VARIABLE ? next + displacement : 0;
	return kind == OPERAND_OFFSET ? displacement : 0;
}

GArray *erlang_operands_in(struct bytes code, uint64_t address, enum operand_kind kind)
{
	GArray *operands = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	ZydisDecodedInstruction instruction;

	for (size_t at = 0; decode(code, at, &instruction);) {
		at += instruction.length;

		uint64_t operand = operand_of(&instruction, address + at, kind);

		if (operand)
			g_array_append_val(operands, operand);
	}
	return operands;
}

static void grow_frame(struct stack_state *state, int64_t bytes)
{
	int64_t size = state->frame_size + bytes;

	if (state->is_on_native_stack || state->frame_size == UNKNOWN_FRAME_SIZE)
		return;
	state->frame_size =
		size >= 0 && size <= MAX_FRAME_SIZE ? (int32_t)size : UNKNOWN_FRAME_SIZE;
}

static void change_sp(struct sweep *sweep, const ZydisDecodedInstruction *instruction,
		      const uint8_t *bytes)
{
	struct stack_state *state = &sweep->state;

	if (instruction->mnemonic == ZYDIS_MNEMONIC_SUB) {
		/* A function allocates its frame only while it has none. */
		if (state->frame_size == UNKNOWN_FRAME_SIZE)
			state->frame_size = sweep->has_frame_pointers ? WORD_SIZE : 0;
		grow_frame(state, instruction->raw.imm[0].value.s);
	} else if (instruction->mnemonic == ZYDIS_MNEMONIC_ADD) {
		grow_frame(state, -instruction->raw.imm[0].value.s);
	} else if (instruction->mnemonic == ZYDIS_MNEMONIC_MOV) {
		state->is_on_native_stack = state->is_kept_in_register = false;
	} else if (instruction->raw.modrm.rm == 4 && bytes[3] == 0x24) { /* lea rsp, [rsp + n] */
		grow_frame(state, -instruction->raw.disp.value);
	} else { /* lea rsp, [rbx + n] */
		state->is_on_native_stack = true;
	}
}

static bool writes_sp(const ZydisDecodedInstruction *instruction)
{
	const uint8_t sp = 4;

	if (!instruction->raw.rex.W || instruction->opcode_map != ZYDIS_OPCODE_MAP_DEFAULT)
		return false;
	switch (instruction->mnemonic) {
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_SUB:
		if (!instruction->raw.imm[0].size)
			return false;
		break;
	case ZYDIS_MNEMONIC_MOV:
		if (instruction->opcode != 0x89)
			return instruction->opcode == 0x8b && instruction->raw.modrm.reg == sp &&
			       !instruction->raw.rex.R;
		break;
	case ZYDIS_MNEMONIC_LEA:
		return instruction->raw.modrm.reg == sp && !instruction->raw.rex.R;
	default:
		return false;
	}
	return instruction->raw.modrm.mod == MODRM_REGISTER && instruction->raw.modrm.rm == sp &&
	       !instruction->raw.rex.B;
}

static void note_jump(struct sweep *sweep, const ZydisDecodedInstruction *instruction, size_t next)
{
	int64_t distance = instruction->raw.imm[0].value.s;

	if (instruction->raw.imm[0].is_relative && distance >= 0 &&
	    sweep->state.frame_size != UNKNOWN_FRAME_SIZE)
		g_hash_table_insert(sweep->labels, GSIZE_TO_POINTER(next + (size_t)distance),
				    g_memdup2(&sweep->state, sizeof(sweep->state)));
}

static void execute(struct sweep *sweep, const ZydisDecodedInstruction *instruction,
		    const uint8_t *bytes, size_t next)
{
	struct stack_state *state = &sweep->state;

	if (writes_sp(instruction))
		change_sp(sweep, instruction, bytes);
	else if (instruction->length == 3 && !memcmp(bytes, "\x48\x89\xe5", 3)) /* mov rbp, rsp */
		state->is_kept_in_register = !sweep->has_frame_pointers;
	else if (instruction->mnemonic == ZYDIS_MNEMONIC_PUSH)
		grow_frame(state, WORD_SIZE);
	else if (instruction->mnemonic == ZYDIS_MNEMONIC_POP)
		grow_frame(state, -(int64_t)WORD_SIZE);
	else if (instruction->mnemonic == ZYDIS_MNEMONIC_LEAVE)
		state->frame_size = 0;
	else if (instruction->mnemonic != ZYDIS_MNEMONIC_CALL)
		note_jump(sweep, instruction, next);

	/* Only a jump leads to what follows, and if that is through a table, it was not seen. */
	if (instruction->mnemonic == ZYDIS_MNEMONIC_JMP ||
	    instruction->mnemonic == ZYDIS_MNEMONIC_RET)
		*state = (struct stack_state){ .frame_size = UNKNOWN_FRAME_SIZE };
}

static void add_state(GArray *states, struct stack_state state, size_t offset)
{
	const struct stack_state *last =
		states->len ? &g_array_index(states, struct stack_state, states->len - 1) : NULL;

	state.offset = (uint32_t)offset;
	if (!last || last->frame_size != state.frame_size ||
	    last->is_on_native_stack != state.is_on_native_stack ||
	    last->is_kept_in_register != state.is_kept_in_register)
		g_array_append_val(states, state);
}

/* A jump's state wins over that of the code before its target, which may have raised an error. */
GArray *erlang_stack_states(struct bytes code, bool has_frame_pointers)
{
	GArray *states = g_array_new(FALSE, FALSE, sizeof(struct stack_state));
	g_autoptr(GHashTable) labels = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	struct sweep sweep = { .has_frame_pointers = has_frame_pointers, .labels = labels };
	ZydisDecodedInstruction instruction;
	size_t at = 0;

	for (; decode(code, at, &instruction); at += instruction.length) {
		const struct stack_state *label = g_hash_table_lookup(labels, GSIZE_TO_POINTER(at));

		if (label)
			sweep.state = *label;
		add_state(states, sweep.state, at);
		execute(&sweep, &instruction, (const uint8_t *)code.data + at,
			at + instruction.length);
	}
	add_state(states, (struct stack_state){ .frame_size = UNKNOWN_FRAME_SIZE }, at);
	return states;
}

size_t erlang_last_native_call(struct bytes code)
{
	g_autoptr(GArray) states = erlang_stack_states(code, false);

	for (guint i = states->len; i--;) {
		if (g_array_index(states, struct stack_state, i).is_on_native_stack)
			return g_array_index(states, struct stack_state, i).offset;
	}
	return code.size;
}

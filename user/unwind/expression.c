#include "user/unwind/expression.h"

#include <dwarf.h>

#define MAX_OPERATIONS 32
#define MAX_OPERANDS 16

struct operation {
	uint8_t opcode;
	uint8_t base; /* the register of DW_OP_bregx */
	uint64_t number;
};

struct expression {
	size_t count;
	struct operation operations[MAX_OPERATIONS];
};

struct evaluation {
	const struct cursor *cursor;
	uint64_t operands[MAX_OPERANDS];
	size_t depth;
	bool failed;
};

/* All constants become DW_OP_constu, and all registers DW_OP_bregx. */
static struct operation parse_operation(struct byte_reader *bytes)
{
	uint8_t opcode = byte_reader_u8(bytes);
	struct operation operation = { .opcode = DW_OP_constu };

	if (opcode >= DW_OP_lit0 && opcode <= DW_OP_lit31) {
		operation.number = opcode - DW_OP_lit0;
	} else if (opcode >= DW_OP_const1u && opcode <= DW_OP_const8s) {
		/* These come in pairs for each size: first unsigned, then signed. */
		size_t size = (size_t)1 << (opcode - DW_OP_const1u) / 2;

		operation.number = opcode & 1 ? (uint64_t)byte_reader_signed(bytes, size)
					      : byte_reader_unsigned(bytes, size);
	} else if (opcode == DW_OP_consts) {
		operation.number = (uint64_t)byte_reader_sleb128(bytes);
	} else if (opcode == DW_OP_bregx || (opcode >= DW_OP_breg0 && opcode <= DW_OP_breg31)) {
		uint64_t base = opcode == DW_OP_bregx ? byte_reader_leb128(bytes)
						      : (uint64_t)(opcode - DW_OP_breg0);

		operation.opcode = DW_OP_bregx;
		operation.base = (uint8_t)MIN(base, REGISTER_COUNT);
		operation.number = (uint64_t)byte_reader_sleb128(bytes);
	} else {
		operation.opcode = opcode;
		if (opcode == DW_OP_constu || opcode == DW_OP_plus_uconst)
			operation.number = byte_reader_leb128(bytes);
	}
	return operation;
}

struct expression *expression_parse(struct byte_reader bytes)
{
	struct expression parsed = { 0 };

	while (byte_reader_left(&bytes) && parsed.count < MAX_OPERATIONS)
		parsed.operations[parsed.count++] = parse_operation(&bytes);
	return bytes.failed || byte_reader_left(&bytes) ? NULL : g_memdup2(&parsed, sizeof(parsed));
}

static void push(struct evaluation *state, uint64_t value)
{
	if (state->depth == MAX_OPERANDS)
		state->failed = true;
	else
		state->operands[state->depth++] = value;
}

static uint64_t pop(struct evaluation *state)
{
	state->failed |= !state->depth;
	return state->depth ? state->operands[--state->depth] : 0;
}

static uint64_t combine(struct evaluation *state, uint8_t operation)
{
	uint64_t right = pop(state);
	uint64_t left = pop(state);

	switch (operation) {
	case DW_OP_plus:
		return left + right;
	case DW_OP_minus:
		return left - right;
	case DW_OP_mul:
		return left * right;
	case DW_OP_and:
		return left & right;
	case DW_OP_shl:
		return left << (right & 63);
	case DW_OP_ge:
		return (int64_t)left >= (int64_t)right;
	default:
		state->failed = true;
		return 0;
	}
}

static void execute(struct evaluation *state, const struct operation *operation)
{
	uint64_t value = 0;

	if (operation->opcode == DW_OP_drop) {
		pop(state);
		return;
	}
	if (operation->opcode == DW_OP_bregx)
		state->failed |= !cursor_get(state->cursor, operation->base, &value);
	else if (operation->opcode == DW_OP_deref)
		state->failed |= !cursor_read(state->cursor, pop(state), &value);
	else if (operation->opcode == DW_OP_plus_uconst)
		value = pop(state);
	else if (operation->opcode != DW_OP_constu)
		value = combine(state, operation->opcode);
	push(state, value + operation->number);
}

bool expression_evaluate(const struct expression *expression, const struct cursor *cursor,
			 const uint64_t *cfa, uint64_t *result)
{
	struct evaluation state = { .cursor = cursor };

	if (cfa)
		push(&state, *cfa);
	for (size_t i = 0; i < expression->count && !state.failed; i++)
		execute(&state, &expression->operations[i]);
	*result = pop(&state);
	return !state.failed;
}

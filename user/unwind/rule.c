#include "user/unwind/rule.h"

#include <dwarf.h>

#define MAX_OPERANDS 16

struct evaluation {
	const struct cursor *cursor;
	uint64_t cfa;
	uint64_t operands[MAX_OPERANDS];
	size_t depth;
	bool failed;
};

struct rule *rule_new(const struct rule *head, const struct rule_value *values, size_t count)
{
	struct rule *rule = g_malloc(sizeof(*rule) + count * sizeof(*values));

	*rule = *head;
	rule->value_count = count;
	memcpy(rule->values, values, count * sizeof(*values));
	return rule;
}

void rule_free(struct rule *rule)
{
	if (!rule)
		return;
	g_free(rule->cfa.operations);
	for (size_t i = 0; i < rule->value_count; i++)
		g_free(rule->values[i].operations);
	g_free(rule);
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

static uint64_t register_value(struct evaluation *state, uint64_t number)
{
	uint64_t value = 0;

	state->failed |= number >= REGISTER_COUNT ||
			 !cursor_get(state->cursor, (enum cpu_register)number, &value);
	return value;
}

static uint64_t load(struct evaluation *state, uint64_t address)
{
	uint64_t value = 0;

	state->failed |= !cursor_read(state->cursor, address, &value);
	return value;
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

/* The operations that compilers, linkers and hand-written crypto code put into CFI. */
static void execute(struct evaluation *state, const Dwarf_Op *operation)
{
	uint8_t atom = operation->atom;

	if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
		push(state, atom - DW_OP_lit0);
	else if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
		push(state, operation->number);
	else if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
		push(state, register_value(state, atom - DW_OP_breg0) + operation->number);
	else if (atom == DW_OP_bregx)
		push(state, register_value(state, operation->number) + operation->number2);
	else if (atom == DW_OP_call_frame_cfa)
		push(state, state->cfa);
	else if (atom == DW_OP_plus_uconst)
		push(state, pop(state) + operation->number);
	else if (atom == DW_OP_deref)
		push(state, load(state, pop(state)));
	else if (atom == DW_OP_drop)
		pop(state);
	else
		push(state, combine(state, atom));
}

static bool evaluate_expression(const struct rule_value *value, const struct cursor *cursor,
				uint64_t cfa, uint64_t *result)
{
	struct evaluation state = { .cursor = cursor, .cfa = cfa };

	for (size_t i = 0; i < value->operation_count; i++)
		execute(&state, &value->operations[i]);
	*result = pop(&state);
	return !state.failed;
}

static inline bool evaluate(const struct rule_value *value, const struct cursor *cursor,
			    uint64_t cfa, uint64_t *result)
{
	uint64_t base = cfa;

	if (value->operation_count
		    ? !evaluate_expression(value, cursor, cfa, &base)
		    : value->base != BASE_CFA && !cursor_get(cursor, value->base, &base))
		return false;
	*result = base + (uint64_t)value->offset;
	return !value->in_memory || cursor_read(cursor, *result, result);
}

enum step rule_apply(const struct rule *rule, struct cursor *cursor)
{
	uint64_t values[REGISTER_COUNT];
	uint32_t found = REGISTER_BIT(CPU_SP);
	uint64_t cfa;

	if (rule && rule->is_root)
		return STEP_ROOT;
	if (!rule || !evaluate(&rule->cfa, cursor, 0, &cfa))
		return STEP_FAILED;
	values[CPU_SP] = cfa;
	for (size_t i = 0; i < rule->value_count; i++) {
		uint64_t value;

		if (!evaluate(&rule->values[i], cursor, cfa, &value))
			continue;
		values[rule->values[i].target] = value;
		found |= REGISTER_BIT(rule->values[i].target);
	}
	if (!(found & REGISTER_BIT(CPU_PC)) ||
	    (values[CPU_PC] == cursor_pc(cursor) && values[CPU_SP] == cursor_sp(cursor)))
		return STEP_FAILED;
	cursor->known_registers = (cursor->known_registers & rule->kept_registers) | found;
	cursor->was_interrupted = rule->is_signal_frame;
	for (; found; found &= found - 1)
		cursor->registers[__builtin_ctz(found)] = values[__builtin_ctz(found)];
	return STEP_CALLER;
}

bool rule_uses_frame_pointer(const struct rule *rule)
{
	return !rule->cfa.operation_count && !rule->cfa.in_memory && rule->cfa.base == CPU_FP &&
	       rule->cfa.offset == 2 * WORD_SIZE;
}

#include "user/unwind/by_rule.h"

#include "user/unwind/expression.h"

/* The CFA is NULL while the CFA itself is computed. */
static inline bool evaluate(const struct rule_value *value, const struct cursor *cursor,
			    const uint64_t *cfa, uint64_t *result)
{
	uint64_t base;

	if (value->expression) {
		if (!expression_evaluate(value->expression, cursor, cfa, &base))
			return false;
	} else if (value->base == BASE_CFA && cfa) {
		base = *cfa;
	} else if (!cursor_get(cursor, value->base, &base)) {
		return false;
	}
	*result = base + (uint64_t)value->offset;
	return !value->in_memory || cursor_read(cursor, *result, result);
}

enum step rule_apply(const struct rule *rule, struct cursor *cursor)
{
	uint64_t values[REGISTER_COUNT];
	uint64_t found = REGISTER_BIT(CPU_SP);
	uint64_t cfa;

	if (rule && rule->is_root)
		return STEP_ROOT;
	if (!rule || !evaluate(&rule->cfa, cursor, NULL, &cfa))
		return STEP_FAILED;
	values[CPU_SP] = cfa;
	for (size_t i = 0; i < rule->value_count; i++) {
		uint64_t value;

		if (!evaluate(&rule->values[i], cursor, &cfa, &value))
			continue;
		values[rule->values[i].target] = value;
		found |= REGISTER_BIT(rule->values[i].target);
	}
	if (!(found & REGISTER_BIT(CPU_PC)) ||
	    (values[CPU_PC] == cursor_pc(cursor) && values[CPU_SP] == cursor_sp(cursor)))
		return STEP_FAILED;
	values[CPU_PC] = arch_code_address(values[CPU_PC]);
	cursor->known_registers = (cursor->known_registers & rule->kept_registers) | found;
	if (rule->loses_sp)
		cursor->known_registers &= ~REGISTER_BIT(CPU_SP);
	cursor->was_interrupted = rule->is_signal_frame;
	for (; found; found &= found - 1)
		cursor->registers[__builtin_ctzll(found)] = values[__builtin_ctzll(found)];
	return STEP_CALLER;
}

bool cursor_follow_frame_pointer(struct cursor *cursor)
{
	uint64_t frame;
	uint64_t callers_frame;

	return cursor_get(cursor, CPU_FP, &frame) && frame >= cursor_sp(cursor) &&
	       cursor_read(cursor, frame, &callers_frame) &&
	       rule_apply(&arch_frame_pointer_rule, cursor) == STEP_CALLER;
}

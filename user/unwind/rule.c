#include "user/unwind/rule.h"

#include "user/unwind/expression.h"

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
	g_free(rule->cfa.expression);
	for (size_t i = 0; i < rule->value_count; i++)
		g_free(rule->values[i].expression);
	g_free(rule);
}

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
	uint32_t found = REGISTER_BIT(CPU_SP);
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
	cursor->known_registers = (cursor->known_registers & rule->kept_registers) | found;
	cursor->was_interrupted = rule->is_signal_frame;
	for (; found; found &= found - 1)
		cursor->registers[__builtin_ctz(found)] = values[__builtin_ctz(found)];
	return STEP_CALLER;
}

bool rule_uses_frame_pointer(const struct rule *rule)
{
	return !rule->cfa.expression && !rule->cfa.in_memory && rule->cfa.base == CPU_FP &&
	       rule->cfa.offset == 2 * WORD_SIZE;
}

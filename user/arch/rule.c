#include "user/arch/rule.h"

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

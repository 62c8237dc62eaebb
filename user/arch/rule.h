/* A rule says how to get from the registers at one instruction to those of the caller. */
#pragma once

#include "resolve/base/base.h"

/* This base is the canonical frame address (CFA), which is the caller's sp. */
#define BASE_CFA UINT8_MAX

/* The value is base + offset, or an expression's result. With in_memory, it is the word there. */
struct rule_value {
	uint8_t target; /* the register that gets it */
	uint8_t base;
	bool in_memory;
	int32_t offset;
	struct expression *expression;
};

struct rule {
	bool is_root;
	bool is_signal_frame;
	/* The caller's sp is the CFA or above, so only its frame pointer can lead further. */
	bool loses_sp;
	uint64_t kept_registers;
	struct rule_value cfa;
	size_t value_count;
	struct rule_value values[];
};

/* Copies the values, and takes over their expressions. */
struct rule *rule_new(const struct rule *head, const struct rule_value *values, size_t count);
void rule_free(struct rule *rule);

static inline bool rule_has_same_cfa(const struct rule *rule, const struct rule *other)
{
	return !rule->cfa.expression && !rule->cfa.in_memory && rule->cfa.base == other->cfa.base &&
	       rule->cfa.offset == other->cfa.offset;
}

/* How to get from the registers at one instruction to those of its function's caller. */
#pragma once

#include "user/unwind/cursor.h"

/* Not a register: the canonical frame address, which is the caller's sp. */
#define BASE_CFA UINT8_MAX

enum step {
	STEP_FAILED,
	STEP_CALLER,
	STEP_ROOT,
};

/* base + offset, or the result of a DWARF expression; then, if in_memory, the word stored there. */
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
	uint32_t kept_registers;
	struct rule_value cfa;
	size_t value_count;
	struct rule_value values[];
};

/* Copies the values, and takes over their expressions. */
struct rule *rule_new(const struct rule *head, const struct rule_value *values, size_t count);
void rule_free(struct rule *rule);

/* On failure the cursor stays as it was. A NULL rule fails. */
enum step rule_apply(const struct rule *rule, struct cursor *cursor);

/* Whether the frame is found through the frame pointer, in the usual layout. */
bool rule_uses_frame_pointer(const struct rule *rule);

/* Moves a cursor to the caller of its frame. On failure the cursor stays as it was. */
#pragma once

#include "user/unwind/cursor.h"

enum step {
	STEP_FAILED,
	STEP_CALLER,
	STEP_ROOT
};

/* A NULL rule fails. */
enum step rule_apply(const struct rule *rule, struct cursor *cursor);

/* Leaves a function that has no frame at this instruction. */
static inline bool cursor_step_frameless(struct cursor *cursor)
{
	return rule_apply(&arch_frameless_rule, cursor) == STEP_CALLER;
}

/* Leaves a function that has saved its caller's frame pointer, and has set up its own. */
bool cursor_follow_frame_pointer(struct cursor *cursor);

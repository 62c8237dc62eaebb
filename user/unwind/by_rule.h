/* Moves a cursor to the caller of its frame. On failure the cursor stays as it was. */
#pragma once

#include "user/arch/arch.h"
#include "user/unwind/cursor.h"

enum step {
	STEP_FAILED,
	STEP_CALLER,
	STEP_ROOT
};

/* A NULL rule fails. */
enum step rule_apply(const struct rule *rule, struct cursor *cursor);

/*
 * Recognises the outermost frame of a stack where the unwind information does not mark it. A walk
 * that has gone wrong ends in much the same way, so each kind of root needs evidence of its own.
 */
#pragma once

#include "user/unwind/by_code.h"

/* Tells whether a frame that leads to no caller never had one. */
bool root_is_at(struct code_stepper *stepper, const struct cursor *cursor,
		const struct frame *frame);

/* Tells whether the cursor is surely not on the stack that its thread was started with. */
bool root_is_on_fiber(const struct cursor *cursor);

/*
 * Serves a version that cannot be read, if it runs with +JPperf true. That switch turns on frame
 * pointers as well as the map.
 */
#pragma once

#include "user/runtime/interpreter/plan.h"
#include "user/unwind/unwinder.h"

/* Has some of the stack copied that an Erlang process has left for native code. */
void erlang_plan_reads_for_map(struct plan_builder *plan, struct process *process);

/* Those copies, joined to the sample that is being unwound. */
struct other_stack {
	struct snapshot snapshot;
	uint8_t bytes[4 * PLAN_MAX_COPY_SIZE];
};

/* This is a step_function. */
bool erlang_step_by_map(struct other_stack *other, struct unwinder *unwinder, struct cursor *cursor,
			struct frame *frame, enum step *step);

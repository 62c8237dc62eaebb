#include "user/runtime/php/processor.h"

#define STACK_ALIGNMENT 16
/* On its way out of a trace, compiled code saves all registers. */
#define MAX_SCRATCH_SIZE 1024

const enum cpu_register php_frame_register = CPU_X27;
const enum cpu_register php_opline_register = CPU_X28;

/* The scratch space can hold the frame record of an earlier call, so x29 has to tell its size. */
bool php_leave_compiled_code(struct code_stepper *stepper, struct cursor *cursor,
			     const struct rule *rule)
{
	struct cursor caller = *cursor;
	uint64_t record;

	if (!cursor_get(cursor, CPU_FP, &record))
		return false;
	for (uint64_t scratch = 0; scratch <= MAX_SCRATCH_SIZE; scratch += STACK_ALIGNMENT) {
		if (!arch_frame_is_chained(rule, cursor_sp(cursor) + scratch, record))
			continue;
		cursor_set(&caller, CPU_SP, cursor_sp(cursor) + scratch);
		if (code_stepper_try(stepper, &caller, rule) != STEP_CALLER)
			return false;
		*cursor = caller;
		return true;
	}
	return false;
}

#include "user/runtime/php/processor.h"

/* With no red zone of its own in the interpreter's frame, compiled code moves sp by this much. */
#define SCRATCH_SIZE 16

const enum cpu_register php_frame_register = CPU_14;
const enum cpu_register php_opline_register = CPU_15;

bool php_leave_compiled_code(struct code_stepper *stepper, struct cursor *cursor,
			     const struct rule *rule)
{
	for (uint64_t scratch = 0; scratch <= SCRATCH_SIZE; scratch += SCRATCH_SIZE) {
		struct cursor caller = *cursor;

		cursor_set(&caller, CPU_SP, cursor_sp(cursor) + scratch);
		if (code_stepper_try(stepper, &caller, rule) == STEP_CALLER) {
			*cursor = caller;
			return true;
		}
	}
	return false;
}

/* What PHP needs from the folder of each processor. */
#pragma once

#include "user/unwind/unwinder.h"

/* The loop and compiled code keep the running frame in the first, and the loop its instruction. */
extern const enum cpu_register php_frame_register;
extern const enum cpu_register php_opline_register;

/* Compiled code runs in the loop's frame, which has this rule, but may have moved sp. */
bool php_leave_compiled_code(struct code_stepper *stepper, struct cursor *cursor,
			     const struct rule *rule);

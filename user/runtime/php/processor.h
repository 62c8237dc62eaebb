/* What PHP needs from the folder of each processor. */
#pragma once

#include "user/arch/arch.h"

/* With no red zone of its own in the interpreter's frame, compiled code moves sp by this much. */
extern const uint64_t php_scratch_size;

/* The loop and compiled code keep the running frame in the first, and the loop its instruction. */
extern const enum cpu_register php_frame_register;
extern const enum cpu_register php_opline_register;

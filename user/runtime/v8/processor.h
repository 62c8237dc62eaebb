/* What V8 needs from the folder of each processor. */
#pragma once

#include "user/unwind/by_code.h"

struct code_conventions {
	uint64_t alignment;
	/* For this long after its start, code has the function that it is entering in a register.
	 */
	uint64_t prologue_size;
	/* Sparkplug code starts to build its frame at this offset at the latest. */
	uint64_t sparkplug_frame_offset;
	/* These lie below and above the sp of the caller of a regular expression's code. */
	uint64_t regexp_frame_pointer;
	uint64_t regexp_argument;
	/* In larger code, a check may reach its exit by way of a jump that lies elsewhere. */
	uint64_t max_maglev_size;
};

extern const struct code_conventions v8_conventions;

/* Steps out of generated code or a builtin. */
enum step v8_leave_frame(struct code_stepper *stepper, struct cursor *cursor,
			 const struct frame *frame, bool is_regexp);

/* Tells that a prologue has yet to put its function below this frame pointer, which is its own. */
bool v8_is_filling_frame(const struct cursor *cursor, uint64_t fp);

/* Finds the caller's sp where the deoptimiser's builtin has removed a frame, and has called C. */
bool v8_sp_above_deoptimizer(const struct cursor *cursor, uint64_t *sp);

/*
 * Tells that the frame pointer at the sampled pc, which is in a JavaScript function's code, is
 * that call's own. False only means that the code has to be read to know.
 */
bool v8_has_built_frame(const struct cursor *cursor);

/* Tells that the code at `start` begins by building a frame, and that the pc is past that. */
bool v8_is_past_frame_setup(const struct cursor *cursor, uint64_t start);

/* Returns the address of the variable that a function only loads and returns, or 0. */
uint64_t v8_variable_of_getter(const struct elf_file *file, uint64_t getter);

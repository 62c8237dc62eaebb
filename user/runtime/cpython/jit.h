/* The native frames of CPython's JIT, which has no unwind information.
 */
#pragma once

#include "user/runtime/cpython/layout.h"
#include "user/unwind/unwinder.h"

/* This is a step_function for generated code. It returns false for any other frame. */
bool cpython_step_out_of_jit(const struct cpython_build *build, struct unwinder *unwinder,
			     struct cursor *cursor, const struct frame *frame, enum step *step);

/* Takes the JIT's frames out, and returns their stack pointers in rising order. */
GArray *cpython_take_jit_frames(const struct cpython_build *build, GArray *frames);

/* -X perf calls the loop through a trampoline for each function, which its map names. */
void cpython_drop_trampolines(GArray *frames);

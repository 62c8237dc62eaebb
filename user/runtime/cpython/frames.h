/* Walks the copy of a thread's Python frames. */
#pragma once

#include "user/runtime/cpython/code.h"
#include "user/runtime/interpreter/placement.h"

#define CPYTHON_NAME "cpython"

/* `compiled` has the stack pointers of the JIT's native frames, in rising order. */
void cpython_walk_frames(const struct cpython_reader *reader, const GArray *compiled,
			 struct interpreted_stack *stack);

/* Returns the address of the innermost shim frame above a stack pointer, or 0. */
uint64_t cpython_shim_above(const struct cpython_layout *layout, const struct copies *copies,
			    uint64_t sp);

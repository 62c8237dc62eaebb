/* Names a code object from what was copied at the sample, and reads its lines later. */
#pragma once

#include "user/runtime/cpython/layout.h"
#include "user/runtime/interpreter/copies.h"
#include "user/runtime/interpreter/functions.h"

struct cpython_reader {
	const struct cpython_layout *layout;
	struct process *process;
	struct function_table *functions;
	const struct copies *copies;
};

/* Returns NULL unless the name is certain. */
struct interpreted_function *cpython_function_at(const struct cpython_reader *reader,
						 uint64_t address);

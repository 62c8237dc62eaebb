/* A function's bytecode, and the lines that its offsets are on. */
#pragma once

#include "user/runtime/v8/code_cache.h"

/* Returns what a SharedFunctionInfo has in the place of its bytecode. */
uint64_t function_bytecode(const struct v8_heap *heap, uint64_t shared);

/* The result has a line only if all of the range is on that line. */
struct source_function function_in_bytecode(struct code_cache *cache,
					    const struct js_function *function,
					    struct bytecode_range range);

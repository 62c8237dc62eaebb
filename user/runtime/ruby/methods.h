/*
 * Names what a control frame runs. Ruby frees and moves code and classes, and their addresses are
 * soon reused, so the text of each name comes from the sample's own copies.
 */
#pragma once

#include "user/runtime/interpreter/functions.h"
#include "user/runtime/ruby/objects.h"

struct ruby_code {
	struct interpreted_function *function; /* NULL if it cannot be read */
	uint64_t start;			       /* of the bytecode, or of a C method's function */
	uint32_t words;			       /* of the bytecode */
};

struct ruby_code ruby_iseq_code(const struct ruby_heap *heap, struct function_table *table,
				uint64_t address, uint64_t environment);
struct ruby_code ruby_c_method_code(const struct ruby_heap *heap, struct function_table *table,
				    uint64_t environment);

/* Takes a control frame's pointer to an environment. */
struct bytes ruby_environment(const struct ruby_heap *heap, uint64_t environment);

/* The function of V8's compiled code, and those that were inlined at a pc. */
#pragma once

#include "user/runtime/v8/functions.h"
#include "user/runtime/v8/processor.h"

/* Returns the function that optimised code was compiled from, or NULL. */
struct js_function *code_function(struct function_cache *cache, const struct v8_heap *heap,
				  const struct v8_code *code);

/* Returns the inlined functions and the lines at an address, or NULL if they cannot be read. */
struct inline_chain *code_site(struct function_cache *cache, struct maglev_cache *maglev,
			       const struct v8_heap *heap, const struct v8_code *code,
			       const struct js_function *function, uint64_t address);

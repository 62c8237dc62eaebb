/* The function of V8's compiled code, and those that were inlined at a pc. */
#pragma once

#include "user/runtime/v8/code_cache.h"

/* Returns the function that optimised code was compiled from, or NULL. */
struct js_function *code_function(struct code_cache *cache, struct known_code *known);

/* Returns the inlined functions and the lines at an address, or NULL if they cannot be read. */
struct inline_chain *code_site(struct code_cache *cache, struct known_code *known,
			       const struct js_function *function, uint64_t address);

/* V8's compiled code: its tier, and the functions that were inlined at a pc. */
#pragma once

#include "user/runtime/v8/functions.h"

#define CODE_ALIGNMENT UINT64_C(64)
#define INLINED_COUNT_INDEX 1 /* in deoptimisation data */

struct maglev_cache;

struct v8_code {
	uint64_t start;
	uint64_t object;
	uint32_t size;
	const struct tier *tier;
};

/* The code whose instructions start at an address now. */
bool code_starting_at(const struct v8_heap *heap, uint64_t start, struct v8_code *code);

/* The code that holds an address now. */
bool code_holding(const struct v8_heap *heap, const struct mapping *mapping, uint64_t address,
		  struct v8_code *code);

uint64_t code_deoptimization_data(const struct v8_heap *heap, const struct v8_code *code);

/* The function that optimised code was compiled from, or NULL. */
struct js_function *code_function(struct function_cache *cache, const struct v8_heap *heap,
				  const struct v8_code *code);

/* With the inlined functions and the lines. NULL if they could not be read. */
struct named_site *code_site(struct function_cache *cache, struct maglev_cache *maglev,
			     const struct v8_heap *heap, const struct v8_code *code,
			     const struct js_function *function, uint64_t address);

/* Finds the objects that hold V8's compiled code. */
#pragma once

#include "resolve/names/tiers.h"
#include "user/runtime/v8/heap.h"

#define INLINED_COUNT_INDEX 1 /* in deoptimisation data */

struct v8_code {
	uint64_t start;
	uint64_t object;
	uint32_t size;
	const struct tier *tier;
	const char *wrapper; /* its name, if it is between WebAssembly and other code; or NULL */
	/* These words have the addresses of the objects that were made with the code. */
	uint64_t header[4];
};

/* Finds the code whose instructions start at an address now. */
bool code_starting_at(const struct v8_heap *heap, uint64_t start, struct v8_code *code);

/* Finds the code that holds an address now. */
bool code_holding(const struct v8_heap *heap, const struct mapping *mapping, uint64_t address,
		  struct v8_code *code);

/* Tells with one read that no other code has taken its place. */
bool code_has_same_header(const struct v8_heap *heap, const struct v8_code *code);

/* Tells that its Code object is still where it was, so that what was read through it holds. */
bool code_has_same_object(const struct v8_heap *heap, const struct v8_code *code);

uint64_t code_deoptimization_data(const struct v8_heap *heap, const struct v8_code *code);

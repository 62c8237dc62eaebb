/* V8's tables of source positions, which bytecode, optimised code and WebAssembly all have. */
#pragma once

#include "resolve/base/byte_reader.h"
#include "user/runtime/v8/layout.h"

/* A position has a flag, then the offset in the script + 1, then the inlining entry + 1. */
#define POSITION_OFFSET(position) ((int64_t)((position) >> 1 & 0x3fffffff) - 1)
#define POSITION_INLINING(position) ((position) >> 31 & 0xffff)

struct position_walk {
	struct byte_reader table;
	unsigned int flag_bits;
	uint64_t offset; /* in the code, + 1 */
	uint64_t position;
};

/* The bytes may be NULL. */
struct byte_reader reader_of_bytes(GBytes *bytes);

struct position_walk position_walk_start(const struct v8_layout *layout, GBytes *table);

/* Moves to the next entry, unless there is none or its `offset` would be above the limit. */
bool position_walk_next(struct position_walk *walk, uint64_t limit);

/* Moves to the last such entry, and returns its position, or 0 if there has been none. */
uint64_t position_walk_to(struct position_walk *walk, uint64_t limit);

/* A translation lists the frames that V8 rebuilds where code deoptimises, inlined ones included. */
#pragma once

#include "resolve/base/byte_reader.h"

#define MAX_INLINING_DEPTH 32

/* The first in a list of these is the code's own function. */
struct inlined_call {
	uint32_t caller;
	uint32_t bytecode; /* its offset in the caller + 1 */
	uint32_t literal;
	uint32_t depth;
};

/* Those of one code object. */
struct translations {
	struct byte_reader all;
	GArray *calls; /* each inlined_call that has been met, once */
	size_t work;
};

/* Where the innermost frame goes on. */
struct resume_point {
	uint32_t call;
	uint32_t bytecode : 30; /* its offset + 1 */
};

/* Fails if the one at this position is malformed, or if they have taken too much work in all. */
bool translation_read(struct translations *translations, size_t position,
		      struct resume_point *point);

/* What Maglev inlined where, for the V8 in which it records no positions. */
#pragma once

#include "user/runtime/v8/code_object.h"

#define MAX_INLINING_DEPTH 32

struct inlining_chain {
	uint32_t literals[MAX_INLINING_DEPTH]; /* of the functions, the outermost first */
	size_t depth;
	bool is_open; /* the pc may be in something that was inlined into the last of them */
};

struct maglev_cache *maglev_cache_new(void);
void maglev_cache_free(struct maglev_cache *cache);

/* The chain is open and empty if nothing can be told. */
struct inlining_chain maglev_chain_at(struct maglev_cache *cache, const struct v8_heap *heap,
				      const struct v8_code *code, uint64_t address);

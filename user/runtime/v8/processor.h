/* What V8 needs from the folder of each processor. */
#pragma once

#include "user/runtime/v8/code_object.h"

#define MAX_INLINING_DEPTH 32

/* For this long after its start, code has the function that it is entering in a register. */
extern const uint64_t v8_prologue_size;
/* Sparkplug code calls a builtin to build its frame, at this offset at the latest. */
extern const uint64_t v8_sparkplug_call_offset;

/* This tells what Maglev has inlined at a pc, for the V8 in which it records no positions. */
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

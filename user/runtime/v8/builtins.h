/* V8's builtins are generated code too, embedded in the engine's file with no unwind information.
 */
#pragma once

#include "user/unwind/frame.h"

enum builtin_family {
	BUILTIN_OTHER,
	BUILTIN_INTERPRETER,
	BUILTIN_BASELINE,
	BUILTIN_WASM_ENTRY,
};

struct builtin_cache {
	uint64_t file_id;
	GHashTable *families; /* by address in that file */
};

void builtin_cache_init(struct builtin_cache *cache);
void builtin_cache_destroy(struct builtin_cache *cache);
void builtin_cache_clear(struct builtin_cache *cache);

/* The frame must be in a file. */
bool builtin_is_at(struct builtin_cache *cache, const struct frame *frame);

/* This is for the frame that builtin_is_at has just accepted. */
enum builtin_family builtin_family_at(struct builtin_cache *cache, const struct frame *frame);

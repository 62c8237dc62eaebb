/* Keeps V8's code objects, so that each is found, checked and read once for all of its pcs. */
#pragma once

#include "user/runtime/v8/functions.h"
#include "user/runtime/v8/maglev.h"

struct known_regexp {
	char *name;
	struct inline_chain *site;
	uint64_t data; /* where that last was */
	uint64_t named_at;
};

/* This lasts until the cache is cleared. */
struct known_code {
	uint64_t checked_at; /* when it was last seen in its place */
	bool is_gone;
	struct v8_code code;
	struct known_regexp *regexp; /* or NULL */

	/* code.c reads these when they are first needed. They are freed when the code has gone. */
	struct js_function *function;
	GBytes *positions;
	GBytes *inlinings;
	GHashTable *literals; /* js_functions by index */
	bool lacks_positions;
	bool has_inlined; /* if it lacks them */
	struct inlining_map *inlining_map;
	size_t table_size; /* of all these, in bytes */
};

struct code_cache {
	const struct v8_heap *heap;
	struct function_cache *functions;
	GTree *present; /* by start; no two overlap */
	GPtrArray *all;
	GHashTable *bytecode_positions; /* GBytes by js_function */
	struct known_code *last_found;	/* or NULL; a leaf is asked for more than once */
	size_t size;			/* in bytes */
	uint64_t sample_time;
	uint64_t now; /* no later than any read for the sample */
};

void code_cache_init(struct code_cache *cache, const struct v8_heap *heap,
		     struct function_cache *functions);
void code_cache_destroy(struct code_cache *cache);
void code_cache_clear(struct code_cache *cache);
void code_cache_begin_sample(struct code_cache *cache, uint64_t time);

/* A full cache should be cleared before the next sample. One that overflows takes no tables. */
bool code_cache_is_full(const struct code_cache *cache);
bool code_cache_overflows(const struct code_cache *cache);
void code_cache_count_table(struct code_cache *cache, struct known_code *known, size_t size);

/* Tells whether the code has been seen in its place since the sample. */
bool code_cache_confirm(struct code_cache *cache, struct known_code *known);

/* Returns the code that has held a frame's address at some time since the sample, or NULL. */
struct known_code *code_cache_find(struct code_cache *cache, const struct frame *frame);

/* JavaScript functions' names, scripts and lines. */
#pragma once

#include "user/runtime/v8/heap.h"
#include "user/unwind/frame.h"

/* This survives garbage collection, but is unique only within one isolate. */
struct function_identity {
	uint32_t script_id;
	uint32_t literal_id;
};

struct js_function {
	/* An address is in one isolate's heap, so the two together are unique in the process. */
	struct function_identity identity;
	uint64_t shared;
	char *name;	/* with its file and line, as from a perf map */
	char *raw_name; /* with its column too */
	uint32_t start_line;
	const struct script *script;
	struct inline_chain *interpreted; /* these are made when first needed */
	struct inline_chain *baseline;
	struct inline_chain *compiled;
	struct inline_chain *inexact;
};

struct function_cache;

struct function_cache *function_cache_new(void);
void function_cache_free(struct function_cache *cache);
void function_cache_clear(struct function_cache *cache);
bool function_cache_is_full(const struct function_cache *cache);

/* Identifies the SharedFunctionInfo that is at an address now, if there is one. */
bool function_identify(const struct v8_heap *heap, uint64_t shared,
		       struct function_identity *identity);

/* Returns the bare name of a SharedFunctionInfo, a builtin's too, or NULL. */
char *function_read_name(const struct v8_heap *heap, uint64_t shared);

/* Returns NULL unless the function is cached, or its SharedFunctionInfo still has that identity. */
struct js_function *function_find(struct function_cache *cache, const struct v8_heap *heap,
				  struct function_identity identity, uint64_t shared);

/* Both must be of one isolate. A function that has moved is cached once for each address. */
bool function_is_same(const struct js_function *first, const struct js_function *second);

bool function_has_source_map(const struct js_function *function);

/* The position is an offset into the function's script. A negative one gives no line. */
struct source_function function_at(const struct js_function *function, int64_t position);

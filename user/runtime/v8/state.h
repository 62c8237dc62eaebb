/* What is kept for one process that runs V8. */
#pragma once

#include "user/runtime/v8/builtins.h"
#include "user/runtime/v8/code.h"
#include "user/runtime/v8/sites.h"
#include "user/runtime/v8/wasm.h"

struct v8 {
	struct v8_layout layout;
	char *why_unsupported; /* or NULL */
	struct v8_heap heap;
	struct function_cache *functions;
	struct fixed_maps fixed_maps;
	struct code_cache code;
	struct builtin_cache builtins;
	struct site_table sites;
	struct wasm wasm;
	GHashTable *workers;
	GHashTable *stubs;  /* chains of one function, by its name */
	GPtrArray *dropped; /* chains that the current sample may still point to */
	GStringChunk *raw_names;
	size_t probed_index; /* where the last search among the probed frames ended */
};

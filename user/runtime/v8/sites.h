/* What has been said of each pc in V8's compiled code. */
#pragma once

#include "user/runtime/v8/code_cache.h"

struct compiled_pc {
	uint64_t address;
	/* These two are the function's, which spares most frames the search for it. */
	struct function_identity identity;
	uint64_t shared;
	struct known_code *known; /* NULL in a free slot */
	struct inline_chain *named;
	uint64_t checked_at; /* once the code has gone */
};

/* Every frame looks here. The entries are in the slots, so that it costs one cache miss. */
struct site_table {
	struct compiled_pc *slots;
	size_t capacity;
	size_t count;
};

/* A table starts as zeros, and is that again after this. */
void site_table_clear(struct site_table *table);

/* Returns NULL if there is none. The result lasts until the next site_table_put. */
struct compiled_pc *site_table_find(const struct site_table *table, uint64_t address);

/* Takes over site->named. Returns the chain that it replaces, for the caller to free, or NULL. */
struct inline_chain *site_table_put(struct site_table *table, const struct compiled_pc *site);

#include "user/runtime/v8/bytecode.h"

#include "user/runtime/v8/positions.h"

#define SHARED_DATA 8
#define BYTECODE_POSITIONS 24

/* Once a function has Sparkplug code, its bytecode is where optimised code has other data. */
uint64_t function_bytecode(const struct v8_heap *heap, uint64_t shared)
{
	uint64_t data = heap_word(heap, shared, SHARED_DATA);

	if (heap_type(heap, data) != heap->layout->code_type)
		return data;
	return heap_word(heap, data, heap->layout->code_deoptimization_data);
}

/* V8 makes the table only when it needs it, so the bytecode may have none. */
static GBytes *read_positions(const struct v8_heap *heap, const struct js_function *function)
{
	uint64_t bytecode = function_bytecode(heap, function->shared);
	uint64_t words[BYTECODE_POSITIONS / TAGGED_WORD + 1];
	struct function_identity identity;

	if (heap_read_start(heap, bytecode, words, sizeof(words)) != heap->layout->bytecode_type)
		return NULL;

	uint64_t table = words[BYTECODE_POSITIONS / TAGGED_WORD];
	g_autoptr(GBytes) bytes = heap_type(heap, table) == heap->layout->byte_array_type
					  ? heap_bytes(heap, table)
					  : NULL;

	if (!bytes || heap_word(heap, bytecode, BYTECODE_POSITIONS) != table ||
	    !function_identify(heap, function->shared, &identity) ||
	    memcmp(&identity, &function->identity, sizeof(identity)) != 0)
		return NULL;
	return g_steal_pointer(&bytes);
}

static GBytes *positions_of(struct code_cache *cache, const struct js_function *function)
{
	GBytes *table = g_hash_table_lookup(cache->bytecode_positions, function);

	if (table || code_cache_overflows(cache))
		return table;
	table = read_positions(cache->heap, function);
	if (table) {
		g_hash_table_insert(cache->bytecode_positions, (void *)function, table);
		cache->size += g_bytes_get_size(table);
	}
	return table;
}

struct source_function function_in_bytecode(struct code_cache *cache,
					    const struct js_function *function,
					    struct bytecode_range range)
{
	GBytes *table = range.end ? positions_of(cache, function) : NULL;
	struct position_walk walk = position_walk_start(cache->heap->layout, table);
	struct source_function first =
		function_at(function, POSITION_OFFSET(position_walk_to(&walk, range.first)));

	while (first.line && position_walk_next(&walk, range.end - 1)) {
		if (function_at(function, POSITION_OFFSET(walk.position)).line != first.line)
			first.line = 0;
	}
	return first;
}

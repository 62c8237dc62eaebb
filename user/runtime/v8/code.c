#include "user/runtime/v8/code.h"

#include "user/runtime/v8/bytecode.h"
#include "user/runtime/v8/positions.h"

#define WRAPPER_SHARED 8
#define INLINING_ENTRY_SIZE 16

static struct js_function *function_of(const struct code_cache *cache, uint64_t shared)
{
	struct function_identity identity;

	return function_identify(cache->heap, shared, &identity)
		       ? function_find(cache->functions, cache->heap, identity, shared)
		       : NULL;
}

/* The collector may have moved or freed what was read, and the result is going to be kept. */
static bool still_has_data(const struct v8_heap *heap, const struct v8_code *code, uint64_t data)
{
	return code_deoptimization_data(heap, code) == data && code_has_same_object(heap, code);
}

struct js_function *code_function(struct code_cache *cache, struct known_code *known)
{
	const struct v8_heap *heap = cache->heap;

	if (known->function || known->code.tier->level < TIER_MIDDLE)
		return known->function;

	uint64_t data = code_deoptimization_data(heap, &known->code);
	uint64_t shared = heap_element(heap, data, heap->layout->shared_index);
	struct js_function *function = function_of(
		cache,
		heap->layout->shared_is_wrapped ? heap_word(heap, shared, WRAPPER_SHARED) : shared);

	if (function && still_has_data(heap, &known->code, data))
		known->function = function;
	return known->function;
}

static const struct js_function *literal_function(struct code_cache *cache,
						  struct known_code *known, uint32_t literal)
{
	const struct v8_heap *heap = cache->heap;
	void *key = GUINT_TO_POINTER(literal);
	struct js_function *function =
		known->literals ? g_hash_table_lookup(known->literals, key) : NULL;

	if (function)
		return function;

	uint64_t data = code_deoptimization_data(heap, &known->code);
	uint64_t literals = heap_element(heap, data, heap->layout->literals_index);

	function = function_of(cache, heap_element(heap, literals, literal));
	if (!function || !still_has_data(heap, &known->code, data))
		return NULL;
	if (!known->literals)
		known->literals = g_hash_table_new(NULL, NULL);
	g_hash_table_insert(known->literals, key, function);
	code_cache_count_table(cache, known, 4 * sizeof(void *));
	return function;
}

static bool read_tables(struct code_cache *cache, struct known_code *known)
{
	const struct v8_heap *heap = cache->heap;
	const struct v8_layout *layout = heap->layout;
	const struct v8_code *code = &known->code;
	uint64_t table_field = layout->code_deoptimization_data + TAGGED_WORD;
	uint64_t table = heap_word(heap, code->object, table_field);
	uint64_t data = code_deoptimization_data(heap, code);
	g_autoptr(GBytes) positions = code_cache_overflows(cache) ? NULL : heap_bytes(heap, table);
	g_autoptr(GBytes) entries = NULL;
	g_autoptr(inlining_map) map = NULL;

	if (!positions)
		return false;
	if (g_bytes_get_size(positions)) {
		uint64_t inlinings = heap_element(heap, data, layout->inlinings_index);

		entries = heap_bytes(heap, inlinings);
		if (heap_element(heap, data, layout->inlinings_index) != inlinings)
			return false;
	}
	known->lacks_positions = !g_bytes_get_size(positions);
	known->has_inlined = known->lacks_positions &&
			     small_integer(heap_element(heap, data, INLINED_COUNT_INDEX));
	if (known->lacks_positions && code->tier->level == TIER_MIDDLE &&
	    layout->has_known_translations)
		map = inlining_map_read(heap, code, data);
	if (heap_word(heap, code->object, table_field) != table ||
	    !still_has_data(heap, code, data))
		return false;
	code_cache_count_table(cache, known,
			       reader_of_bytes(positions).size + reader_of_bytes(entries).size +
				       (map ? inlining_map_size(map) : 0));
	known->positions = g_steal_pointer(&positions);
	known->inlinings = g_steal_pointer(&entries);
	known->inlining_map = g_steal_pointer(&map);
	return true;
}

/* Naming only the outer function would give it the time of all that was inlined into it. */
static struct inline_chain *site_without_positions(struct code_cache *cache,
						   struct known_code *known,
						   const struct js_function *function,
						   uint64_t address)
{
	const struct v8_code *code = &known->code;
	struct inlining_chain chain =
		inlining_map_chain(known->inlining_map, address - code->start);
	size_t depth = MAX(chain.depth, 1) + (chain.is_open && known->has_inlined);
	g_autofree struct inline_chain *site = inline_chain_new(code->tier, address, depth);

	site->functions[0] = (struct source_function){ .name = INLINED_NAME };
	site->functions[depth - 1] = function_at(function, -1);
	for (size_t i = 0; i < chain.depth; i++) {
		const struct js_function *listed =
			known->has_inlined ? literal_function(cache, known, chain.literals[i])
					   : known->function;

		if (!listed || (i == 0 && !function_is_same(listed, function)))
			return NULL;
		site->functions[depth - 1 - i] =
			function_in_bytecode(cache, listed, chain.bytecodes[i]);
	}
	return g_steal_pointer(&site);
}

struct inline_chain *code_site(struct code_cache *cache, struct known_code *known,
			       const struct js_function *function, uint64_t address)
{
	if (!known->positions && !read_tables(cache, known))
		return NULL;
	if (known->lacks_positions)
		return site_without_positions(cache, known, function, address);

	const struct v8_code *code = &known->code;
	struct position_walk walk = position_walk_start(cache->heap->layout, known->positions);
	uint64_t position = position_walk_to(&walk, address - code->start);
	struct byte_reader reader = reader_of_bytes(known->inlinings);
	struct source_function functions[MAX_INLINING_DEPTH];
	size_t depth = 0;

	while (POSITION_INLINING(position)) {
		byte_reader_seek(&reader, (POSITION_INLINING(position) - 1) * INLINING_ENTRY_SIZE);

		uint64_t call_position = byte_reader_u64(&reader);
		uint32_t literal = byte_reader_u32(&reader);
		const struct js_function *inlined =
			literal == UINT32_MAX ? function : literal_function(cache, known, literal);

		if (reader.failed || !inlined || depth + 1 == MAX_INLINING_DEPTH)
			return NULL;
		functions[depth++] = function_at(inlined, POSITION_OFFSET(position));
		position = call_position;
	}
	functions[depth++] = function_at(function, POSITION_OFFSET(position));

	struct inline_chain *site = inline_chain_new(code->tier, address, depth);

	memcpy(site->functions, functions, depth * sizeof(*functions));
	return site;
}

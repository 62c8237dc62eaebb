#include "user/runtime/v8/code.h"

#include "resolve/base/byte_reader.h"

#define WRAPPER_SHARED 8
#define INLINING_ENTRY_SIZE 16

/* A position has a flag, then the offset in the script + 1, then the inlining entry + 1. */
#define POSITION_OFFSET(position) ((int64_t)((position) >> 1 & 0x3fffffff) - 1)
#define POSITION_INLINING(position) ((position) >> 31 & 0xffff)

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

static struct byte_reader reader_of(GBytes *bytes)
{
	struct byte_reader reader = { 0 };

	reader.bytes = bytes ? g_bytes_get_data(bytes, &reader.size) : NULL;
	return reader;
}

/* Pairs of changes, to the offset in the code and to the position. 0 if none comes before. */
static uint64_t position_at(const struct v8_layout *layout, GBytes *table, uint64_t wanted)
{
	struct byte_reader reader = reader_of(table);
	uint64_t position = 0;

	for (uint64_t offset = 0; byte_reader_left(&reader);) {
		/* The low bits say only what kind of position it is. */
		offset += byte_reader_leb128(&reader) >>
			  (layout->has_flags_in_position_deltas ? 2 : 1);
		if (offset > wanted)
			break;
		position += (uint64_t)zigzag_decode(byte_reader_leb128(&reader));
	}
	return position;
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
	known->lacks_positions = !g_bytes_get_size(positions) &&
				 small_integer(heap_element(heap, data, INLINED_COUNT_INDEX));
	if (known->lacks_positions && code->tier->level == TIER_MIDDLE &&
	    layout->has_known_translations)
		map = inlining_map_read(heap, code, data);
	if (heap_word(heap, code->object, table_field) != table ||
	    !still_has_data(heap, code, data))
		return false;
	code_cache_count_table(cache, known,
			       reader_of(positions).size + reader_of(entries).size +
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
	size_t depth = MAX(chain.depth, 1) + chain.is_open;
	g_autofree struct inline_chain *site = inline_chain_new(code->tier, address, depth);

	site->functions[0] = (struct source_function){ .name = INLINED_NAME };
	site->functions[depth - 1] = function_at(function, -1);
	for (size_t i = 0; i < chain.depth; i++) {
		const struct js_function *listed =
			literal_function(cache, known, chain.literals[i]);

		if (!listed || (i == 0 && !function_is_same(listed, function)))
			return NULL;
		site->functions[depth - 1 - i] = function_at(listed, -1);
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
	uint64_t position =
		position_at(cache->heap->layout, known->positions, address - code->start);
	struct byte_reader reader = reader_of(known->inlinings);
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

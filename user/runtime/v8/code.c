#include "user/runtime/v8/code.h"

#include "resolve/base/byte_reader.h"

#define WRAPPER_SHARED 8
#define INLINING_ENTRY_SIZE 16

/* A position has a flag, then the offset in the script + 1, then the inlining entry + 1. */
#define POSITION_OFFSET(position) ((int64_t)((position) >> 1 & 0x3fffffff) - 1)
#define POSITION_INLINING(position) ((position) >> 31 & 0xffff)

static struct js_function *function_of(struct function_cache *cache, const struct v8_heap *heap,
				       uint64_t shared)
{
	struct function_identity identity;

	return function_identify(heap, shared, &identity)
		       ? function_find(cache, heap, identity, shared)
		       : NULL;
}

static uint64_t deoptimization_element(const struct v8_heap *heap, const struct v8_code *code,
				       uint32_t index)
{
	return heap_element(heap, code_deoptimization_data(heap, code), index);
}

struct js_function *code_function(struct function_cache *cache, const struct v8_heap *heap,
				  const struct v8_code *code)
{
	if (code->tier->level < TIER_MIDDLE)
		return NULL;

	uint64_t shared = deoptimization_element(heap, code, heap->layout->shared_index);

	return function_of(cache, heap,
			   heap->layout->shared_is_wrapped ? heap_word(heap, shared, WRAPPER_SHARED)
							   : shared);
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

static const struct js_function *literal_function(struct function_cache *cache,
						  const struct v8_heap *heap,
						  const struct v8_code *code, uint32_t literal)
{
	uint64_t literals = deoptimization_element(heap, code, heap->layout->literals_index);

	return function_of(cache, heap, heap_element(heap, literals, literal));
}

/* Naming only the outer function would give it the time of all that was inlined into it. */
static struct inline_chain *
site_without_positions(struct function_cache *cache, struct maglev_cache *maglev,
		       const struct v8_heap *heap, const struct v8_code *code,
		       const struct js_function *function, uint64_t address)
{
	struct inlining_chain chain = { .is_open = true };

	if (code->tier->level == TIER_MIDDLE && heap->layout->has_known_translations)
		chain = maglev_chain_at(maglev, heap, code, address);

	size_t depth = MAX(chain.depth, 1) + chain.is_open;
	g_autofree struct inline_chain *site = inline_chain_new(code->tier, address, depth);

	site->functions[0] = (struct source_function){ .name = INLINED_NAME };
	site->functions[depth - 1] = function_at(function, -1);
	for (size_t i = 0; i < chain.depth; i++) {
		const struct js_function *listed =
			literal_function(cache, heap, code, chain.literals[i]);

		if (!listed || (i == 0 && !function_is_same(listed, function)))
			return NULL;
		site->functions[depth - 1 - i] = function_at(listed, -1);
	}
	return g_steal_pointer(&site);
}

struct inline_chain *code_site(struct function_cache *cache, struct maglev_cache *maglev,
			       const struct v8_heap *heap, const struct v8_code *code,
			       const struct js_function *function, uint64_t address)
{
	const struct v8_layout *layout = heap->layout;
	uint64_t table_field = layout->code_deoptimization_data + TAGGED_WORD;
	uint64_t table = heap_word(heap, code->object, table_field);
	uint64_t inlinings = deoptimization_element(heap, code, layout->inlinings_index);
	g_autoptr(GBytes) positions = heap_bytes(heap, table);
	uint64_t position = position_at(layout, positions, address - code->start);
	g_autoptr(GBytes) entries =
		POSITION_INLINING(position) ? heap_bytes(heap, inlinings) : NULL;
	struct byte_reader reader = reader_of(entries);
	struct source_function functions[MAX_INLINING_DEPTH];
	size_t depth = 0;

	if (positions && !g_bytes_get_size(positions) &&
	    small_integer(deoptimization_element(heap, code, INLINED_COUNT_INDEX)))
		return site_without_positions(cache, maglev, heap, code, function, address);
	while (POSITION_INLINING(position)) {
		byte_reader_seek(&reader, (POSITION_INLINING(position) - 1) * INLINING_ENTRY_SIZE);

		uint64_t call_position = byte_reader_u64(&reader);
		uint32_t literal = byte_reader_u32(&reader);
		const struct js_function *inlined =
			literal == UINT32_MAX ? function
					      : literal_function(cache, heap, code, literal);

		if (reader.failed || !inlined || depth + 1 == MAX_INLINING_DEPTH)
			return NULL;
		functions[depth++] = function_at(inlined, POSITION_OFFSET(position));
		position = call_position;
	}
	functions[depth++] = function_at(function, POSITION_OFFSET(position));
	if (!positions || heap_word(heap, code->object, table_field) != table ||
	    deoptimization_element(heap, code, layout->inlinings_index) != inlinings)
		return NULL;

	struct inline_chain *site = inline_chain_new(code->tier, address, depth);

	memcpy(site->functions, functions, depth * sizeof(*functions));
	return site;
}

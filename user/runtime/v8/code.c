#include "user/runtime/v8/code.h"

#include "resolve/base/byte_reader.h"
#include "user/runtime/v8/maglev.h"

#define SEARCH_CHUNK_SIZE UINT64_C(4096)
#define MAX_CODE_SIZE MIB
#define MAX_CODE_OBJECT_SIZE 128
#define STREAM_CODE 8
#define WRAPPER_SHARED 8
#define KIND_MASK 15
#define INLINING_ENTRY_SIZE 16

/* A position has a flag, then the offset in the script + 1, then the inlining entry + 1. */
#define POSITION_OFFSET(position) ((int64_t)((position) >> 1 & 0x3fffffff) - 1)
#define POSITION_INLINING(position) ((position) >> 31 & 0xffff)

static const struct tier *tier_of_kind(const struct v8_layout *layout, uint32_t kind)
{
	static const char *const compilers[] = { "sparkplug", "maglev", "turbofan" };
	uint32_t index = kind - layout->sparkplug_kind;

	if (kind == layout->regexp_kind)
		return tier_find("v8", "regexp");
	return tier_find("v8", index < G_N_ELEMENTS(compilers) ? compilers[index] : "builtin");
}

static uint64_t field_in(struct byte_reader *object, uint32_t offset, size_t size)
{
	byte_reader_seek(object, offset);
	return byte_reader_unsigned(object, size);
}

/* Each batch of samples asks this of all the code on its stacks, so it takes few reads. */
bool code_starting_at(const struct v8_heap *heap, uint64_t start, struct v8_code *code)
{
	const struct v8_layout *layout = heap->layout;
	uint64_t header = start - layout->code_header_size + 1;
	uint64_t object = layout->code_is_inline ? header : heap_word(heap, header, STREAM_CODE);
	uint8_t bytes[MAX_CODE_OBJECT_SIZE];
	struct byte_reader fields = {
		.bytes = bytes, .size = heap_read_object(heap, object, bytes, sizeof(bytes))
	};

	if ((!layout->code_is_inline &&
	     field_in(&fields, layout->code_start, TAGGED_WORD) != start) ||
	    heap_type_in_map(heap, field_in(&fields, 0, TAGGED_WORD)) != layout->code_type)
		return false;
	*code = (struct v8_code){
		start, object, (uint32_t)field_in(&fields, layout->code_size, sizeof(uint32_t)),
		tier_of_kind(layout, field_in(&fields, layout->code_flags, 1) & KIND_MASK)
	};
	return !fields.failed;
}

/* A function's current code need not be the one that runs, so the search goes back from the pc. */
bool code_holding(const struct v8_heap *heap, const struct mapping *mapping, uint64_t address,
		  struct v8_code *code)
{
	uint64_t chunk[SEARCH_CHUNK_SIZE / TAGGED_WORD];
	uint64_t chunk_address = 0;

	for (uint64_t start = address & ~(CODE_ALIGNMENT - 1); address - start < MAX_CODE_SIZE;
	     start -= CODE_ALIGNMENT) {
		uint64_t header = start - heap->layout->code_header_size;

		if (header < mapping->start)
			return false;
		if (header - chunk_address >= SEARCH_CHUNK_SIZE) {
			chunk_address = header & ~(SEARCH_CHUNK_SIZE - 1);
			if (!heap_read(heap, chunk_address, chunk, sizeof(chunk)))
				return false;
		}

		uint64_t map = chunk[(header - chunk_address) / TAGGED_WORD];

		if (is_heap_object(map) && map % TAGGED_WORD == 1 &&
		    code_starting_at(heap, start, code))
			return address - start < code->size;
	}
	return false;
}

static struct js_function *function_of(struct function_cache *cache, const struct v8_heap *heap,
				       uint64_t shared)
{
	struct function_identity identity;

	return function_identify(heap, shared, &identity)
		       ? function_find(cache, heap, identity, shared)
		       : NULL;
}

uint64_t code_deoptimization_data(const struct v8_heap *heap, const struct v8_code *code)
{
	return heap_word(heap, code->object, heap->layout->code_deoptimization_data);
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
static struct named_site *
site_without_positions(struct function_cache *cache, struct maglev_cache *maglev,
		       const struct v8_heap *heap, const struct v8_code *code,
		       const struct js_function *function, uint64_t address)
{
	struct inlining_chain chain = { .is_open = true };

	if (code->tier->level == TIER_MIDDLE && heap->layout->has_known_translations)
		chain = maglev_chain_at(maglev, heap, code, address);

	size_t depth = MAX(chain.depth, 1) + chain.is_open;
	g_autofree struct named_site *site = named_site_new(code->tier, address, depth);

	site->functions[0] = (struct site_function){ .name = INLINED_NAME };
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

struct named_site *code_site(struct function_cache *cache, struct maglev_cache *maglev,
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
	struct site_function functions[MAX_INLINING_DEPTH];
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

	struct named_site *site = named_site_new(code->tier, address, depth);

	memcpy(site->functions, functions, depth * sizeof(*functions));
	return site;
}

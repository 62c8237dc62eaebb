#include "user/runtime/v8/heap.h"

#define WEAK_BIT UINT64_C(2)
#define ARRAY_LENGTH 8
#define ARRAY_DATA 16
#define NEAR_ELEMENTS 64 /* which are read together with the length */
#define MAX_BYTE_ARRAY_SIZE (4 * MIB)
#define STRING_IS_UNCACHED 16
#define STRING_FORM_MASK 7
#define STRING_DATA 16
#define MAX_STRING_PIECES 65536
#define MAX_MOVES 8
#define MAX_NAME_LENGTH 1024
#define CHARACTERS_PER_READ 16384
#define WIDENED_AT_ONCE 16
#define SURROGATE_MASK 0xfc00
#define HIGH_SURROGATE 0xd800
#define LOW_SURROGATE 0xdc00
#define REPLACEMENT_CHARACTER 0xfffd

enum string_form {
	STRING_SEQUENTIAL = 0,
	STRING_CONS = 1,
	STRING_EXTERNAL = 2,
	STRING_SLICED = 3,
	STRING_THIN = 5,
};

struct string_header {
	uint64_t map;
	uint32_t hash;
	uint32_t length;
	uint64_t first;	 /* half, parent, or the real string */
	uint64_t second; /* half, offset into the parent, or external characters */
};

struct string_piece {
	uint64_t string;
	uint64_t start;
	uint64_t length;
};

size_t heap_read_object(const struct v8_heap *heap, uint64_t object, void *buffer, size_t size)
{
	return is_heap_object(object) ? process_read_some(heap->process, object - 1, buffer, size)
				      : 0;
}

static bool read_field(const struct v8_heap *heap, uint64_t object, uint64_t offset, void *value,
		       size_t size)
{
	return is_heap_object(object) &&
	       process_read(heap->process, object - 1 + offset, value, size);
}

uint64_t heap_word(const struct v8_heap *heap, uint64_t object, uint64_t offset)
{
	uint64_t value;

	return read_field(heap, object, offset, &value, sizeof(value)) ? value : 0;
}

uint32_t heap_u32(const struct v8_heap *heap, uint64_t object, uint64_t offset)
{
	uint32_t value;

	return read_field(heap, object, offset, &value, sizeof(value)) ? value : 0;
}

static bool has_fixed_map(const struct v8_layout *layout, uint32_t type)
{
	return type < FIRST_NONSTRING_TYPE || type == layout->code_type ||
	       type == layout->shared_type || type == layout->scope_info_type ||
	       type == layout->probe.script_type;
}

/* Only the map of maps is its own map. */
static bool is_meta_map(const struct v8_heap *heap, uint64_t map)
{
	if (is_heap_object(map) && map != heap->fixed_maps->meta_map &&
	    heap_word(heap, map, 0) == map)
		heap->fixed_maps->meta_map = map;
	return map && map == heap->fixed_maps->meta_map;
}

/* An object that is being moved has a forwarding address for a map, which is no heap object. */
uint32_t heap_type_in_map(const struct v8_heap *heap, uint64_t map)
{
	struct fixed_maps *fixed = heap->fixed_maps;
	size_t slot = map / TAGGED_WORD % FIXED_MAPS;
	uint16_t type;

	if (fixed && map && fixed->maps[slot] == map)
		return fixed->types[slot];
	if (!read_field(heap, map, heap->layout->probe.map_type, &type, sizeof(type)))
		return NO_TYPE;
	if (fixed && has_fixed_map(heap->layout, type) &&
	    is_meta_map(heap, heap_word(heap, map, 0))) {
		fixed->maps[slot] = map;
		fixed->types[slot] = type;
	}
	return type;
}

uint32_t heap_read_start(const struct v8_heap *heap, uint64_t object, uint64_t *words, size_t size)
{
	return read_field(heap, object, 0, words, size) ? heap_type_in_map(heap, words[0])
							: NO_TYPE;
}

uint64_t heap_follow_moves(const struct v8_heap *heap, uint64_t object)
{
	for (int moves = 0; moves < MAX_MOVES; moves++) {
		uint64_t map = heap_word(heap, object, 0);

		if (!map || is_heap_object(map))
			break;
		object = map + 1;
	}
	return object;
}

uint32_t heap_type(const struct v8_heap *heap, uint64_t object)
{
	return heap_type_in_map(heap, heap_word(heap, object, 0));
}

static uint64_t array_length(const struct v8_heap *heap, uint64_t array)
{
	return (uint32_t)small_integer(heap_word(heap, array, ARRAY_LENGTH));
}

uint64_t heap_element(const struct v8_heap *heap, uint64_t array, uint64_t index)
{
	uint64_t words[1 + NEAR_ELEMENTS];

	if (index >= NEAR_ELEMENTS)
		return heap_elements(heap, array, index, 1, words) ? words[0] & ~WEAK_BIT : 0;
	if (!read_field(heap, array, ARRAY_LENGTH, words, (index + 2) * TAGGED_WORD))
		return 0;
	return index < (uint32_t)small_integer(words[0]) ? words[1 + index] & ~WEAK_BIT : 0;
}

bool heap_elements(const struct v8_heap *heap, uint64_t array, uint64_t first, uint64_t count,
		   uint64_t *elements)
{
	return first + count <= array_length(heap, array) &&
	       read_field(heap, array, ARRAY_DATA + first * TAGGED_WORD, elements,
			  count * TAGGED_WORD);
}

GBytes *heap_bytes(const struct v8_heap *heap, uint64_t array)
{
	uint64_t size = array_length(heap, array);
	g_autofree void *bytes = size <= MAX_BYTE_ARRAY_SIZE ? g_malloc(size + 1) : NULL;

	if (!bytes || !read_field(heap, array, ARRAY_DATA, bytes, size))
		return NULL;
	return g_bytes_new_take(g_steal_pointer(&bytes), size);
}

/* One byte means Latin-1. The compiler turns the inner loop into vector instructions. */
static void widen(gunichar2 *restrict characters, const uint8_t *restrict bytes, size_t count)
{
	size_t done = 0;

	for (; done + WIDENED_AT_ONCE <= count; done += WIDENED_AT_ONCE) {
		for (size_t i = 0; i < WIDENED_AT_ONCE; i++)
			characters[done + i] = bytes[done + i];
	}
	for (; done < count; done++)
		characters[done] = bytes[done];
}

static bool visit_characters(const struct v8_heap *heap, uint64_t address, bool is_one_byte,
			     struct string_piece piece, character_visitor *visit, void *context)
{
	size_t width = is_one_byte ? 1 : 2;
	gunichar2 characters[CHARACTERS_PER_READ];
	uint8_t bytes[CHARACTERS_PER_READ];

	for (uint64_t done = 0; done < piece.length; done += CHARACTERS_PER_READ) {
		size_t count = MIN(piece.length - done, CHARACTERS_PER_READ);

		if (!process_read(heap->process, address + (piece.start + done) * width,
				  is_one_byte ? (void *)bytes : characters, count * width))
			return false;
		if (is_one_byte)
			widen(characters, bytes, count);
		visit(characters, count, context);
	}
	return true;
}

static void push_piece(GArray *pieces, uint64_t string, uint64_t start, uint64_t length)
{
	struct string_piece piece = { .string = string, .start = start, .length = length };

	if (length)
		g_array_append_val(pieces, piece);
}

/* Visits a piece that has characters of its own, and pushes the parts of any other. */
static bool take_piece(const struct v8_heap *heap, struct string_piece piece, GArray *pieces,
		       character_visitor *visit, void *context)
{
	struct string_header header = { 0 };

	if (heap_read_object(heap, piece.string, &header, sizeof(header)) < STRING_DATA)
		return false;

	uint32_t type = heap_type_in_map(heap, header.map);
	bool is_one_byte = type & STRING_IS_ONE_BYTE;

	if (type >= FIRST_NONSTRING_TYPE || piece.start + piece.length > header.length)
		return false;
	switch (type & STRING_FORM_MASK) {
	case STRING_SEQUENTIAL:
		return visit_characters(heap, piece.string - 1 + STRING_DATA, is_one_byte, piece,
					visit, context);
	case STRING_EXTERNAL:
		return !(type & STRING_IS_UNCACHED) &&
		       visit_characters(heap, header.second, is_one_byte, piece, visit, context);
	case STRING_SLICED:
		push_piece(pieces, header.first,
			   piece.start + (uint32_t)small_integer(header.second), piece.length);
		return true;
	case STRING_THIN:
		push_piece(pieces, header.first, piece.start, piece.length);
		return true;
	case STRING_CONS: {
		uint64_t middle =
			heap_u32(heap, header.first, offsetof(struct string_header, length));
		uint64_t in_first = MIN(piece.length, middle - MIN(middle, piece.start));

		push_piece(pieces, header.second, piece.start + in_first - middle,
			   piece.length - in_first);
		push_piece(pieces, header.first, piece.start, in_first);
		return true;
	}
	default:
		return false;
	}
}

bool heap_visit_string(const struct v8_heap *heap, uint64_t string, uint64_t limit,
		       character_visitor *visit, void *context)
{
	g_autoptr(GArray) pieces = g_array_new(FALSE, FALSE, sizeof(struct string_piece));
	struct string_header header;

	if (!read_field(heap, string, 0, &header, STRING_DATA) ||
	    heap_type_in_map(heap, header.map) >= FIRST_NONSTRING_TYPE)
		return false;
	push_piece(pieces, string, 0, MIN(limit, header.length));
	for (int taken = 0; pieces->len; taken++) {
		struct string_piece piece =
			g_array_index(pieces, struct string_piece, pieces->len - 1);

		g_array_set_size(pieces, pieces->len - 1);
		if (taken == MAX_STRING_PIECES || !take_piece(heap, piece, pieces, visit, context))
			return false;
	}
	return true;
}

static void collect(const gunichar2 *characters, size_t count, void *units)
{
	g_array_append_vals(units, characters, (guint)count);
}

char *heap_name(const struct v8_heap *heap, uint64_t string)
{
	g_autoptr(GArray) units = g_array_new(TRUE, FALSE, sizeof(gunichar2));

	if (!heap_visit_string(heap, string, MAX_NAME_LENGTH, collect, units))
		return NULL;

	gunichar2 *text = (gunichar2 *)units->data;

	/* JavaScript allows half a surrogate pair, and the cut can leave one. UTF-8 does not. */
	for (guint i = 0; i < units->len; i++) {
		if ((text[i] & SURROGATE_MASK) == HIGH_SURROGATE &&
		    (text[i + 1] & SURROGATE_MASK) == LOW_SURROGATE)
			i++;
		else if (g_unichar_type(text[i]) == G_UNICODE_SURROGATE)
			text[i] = REPLACEMENT_CHARACTER;
	}
	return g_utf16_to_utf8(text, units->len, NULL, NULL, NULL);
}

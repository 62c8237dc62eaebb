/* Reads V8's objects from a running process. Any of them may have moved or died. */
#pragma once

#include "user/arch/arch.h"
#include "user/process/memory.h"
#include "user/runtime/v8/layout.h"

#define TAGGED_WORD UINT64_C(8)
#define NO_TYPE UINT32_MAX
#define MAX_STRING_LENGTH (128 * MIB)

#define FIXED_MAPS 251

/* The maps of V8's own kinds of object are read-only, and so never move or die. */
struct fixed_maps {
	uint64_t meta_map; /* the map of these maps */
	uint64_t maps[FIXED_MAPS];
	uint16_t types[FIXED_MAPS];
};

struct v8_heap {
	struct process *process;
	const struct v8_layout *layout;
	struct fixed_maps *fixed_maps; /* or NULL */
};

static inline bool is_heap_object(uint64_t value)
{
	return (value & 1) && !(value >> USER_ADDRESS_BITS);
}

static inline int32_t small_integer(uint64_t value)
{
	return (int32_t)(value >> 32);
}

/* Returns how many bytes could be read from its start. */
size_t heap_read_object(const struct v8_heap *heap, uint64_t object, void *buffer, size_t size);

/* Reads an object's first words, and returns its type, or NO_TYPE. */
uint32_t heap_read_start(const struct v8_heap *heap, uint64_t object, uint64_t *words, size_t size);

/* These return 0 on failure. */
uint64_t heap_word(const struct v8_heap *heap, uint64_t object, uint64_t offset);
uint32_t heap_u32(const struct v8_heap *heap, uint64_t object, uint64_t offset);

/* Returns where the collector has moved an object to, as long as its old place still says so. */
uint64_t heap_follow_moves(const struct v8_heap *heap, uint64_t object);

uint32_t heap_type(const struct v8_heap *heap, uint64_t object);
uint32_t heap_type_in_map(const struct v8_heap *heap, uint64_t map);

/* Returns an element of any kind of fixed array, made strong if it is weak, or 0. */
uint64_t heap_element(const struct v8_heap *heap, uint64_t array, uint64_t index);

/* Reads several elements at once, and leaves weak ones as they are. */
bool heap_elements(const struct v8_heap *heap, uint64_t array, uint64_t first, uint64_t count,
		   uint64_t *elements);

/* Returns the contents of any kind of byte array, or NULL. */
GBytes *heap_bytes(const struct v8_heap *heap, uint64_t array);

typedef void character_visitor(const gunichar2 *characters, size_t count, void *context);

/* Passes up to `limit` UTF-16 units of a string on, in order. Fails if it cannot be read. */
bool heap_visit_string(const struct v8_heap *heap, uint64_t string, uint64_t limit,
		       character_visitor *visit, void *context);

/* Returns a string as UTF-8, cut at a length that suits a name, or NULL. */
char *heap_name(const struct v8_heap *heap, uint64_t string);

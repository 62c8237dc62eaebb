/* Finds what V8 has just allocated. */
#pragma once

#include "bpf/runtime/v8/functions.bpf.h"

#define V8_PAGE_SIZE (256ULL << 10)
#define ELEMENTS_OFFSET 16
#define MAX_FOLDED_OBJECTS 16
#define MAX_FOLDED_SIZE 2048

struct v8_buffer {
	__u64 start;
	__u64 top;
	__u64 limit;
};

struct v8_object {
	struct v8_class class;
	__u64 size; /* too large, if it is an array of bytes */
	__u64 is_folded;
};

/* The address has no tag. False unless it has a map, whose own map is that of all maps. */
__noinline int inspect_object(__u64 address, __u64 type_offset, struct v8_object *object)
{
	__u64 map = read_field(NULL, NULL, address + HEAP_TAG, 0, WORD);
	__u64 meta_map = read_field(NULL, NULL, map, 0, WORD);

	if (!object || !(map & meta_map & HEAP_TAG) ||
	    read_field(NULL, NULL, meta_map, 0, WORD) != meta_map)
		return false;

	__u64 type = read_field(NULL, NULL, map, type_offset, sizeof(__u16));
	__u64 words = read_field(NULL, NULL, map, MAP_WORDS_OFFSET, sizeof(__u8));
	__u64 length = read_field(NULL, NULL, address + HEAP_TAG, LENGTH_OFFSET, sizeof(__u32));
	__u64 width = type >= FIRST_NONSTRING_TYPE ? WORD : type & STRING_IS_ONE_BYTE ? 1 : 2;

	object->class = (struct v8_class){ map, type };
	object->size =
		words ? words * WORD : (ARRAY_HEADER_SIZE + length * width + WORD - 1) & -WORD;
	return true;
}

/* False unless it is within one page, and holds an object. */
__noinline int read_buffer(__u64 address, __u64 type_offset, struct v8_buffer *buffer)
{
	/* Older verifiers want it cleared, which clang 19 leaves out unless it is read. */
	struct v8_object first = { 0 };

	return buffer && !bpf_probe_read_user(buffer, sizeof(*buffer), (const void *)address) &&
	       !((buffer->start | buffer->top) % WORD) && buffer->start < buffer->top &&
	       buffer->top <= buffer->limit &&
	       buffer->start / V8_PAGE_SIZE == (buffer->limit - 1) / V8_PAGE_SIZE &&
	       inspect_object(buffer->start, type_offset, &first) && first.size;
}

static __always_inline __u64 read_word(__u64 address)
{
	return read_field(NULL, NULL, address + HEAP_TAG, 0, WORD);
}

/* A walk through the objects of one request. */
struct v8_request {
	struct range rest;
	__u64 chosen; /* a random byte of it */
	__u64 type_offset;
	__u64 first;
	struct v8_object picked;
};

/* Moves past one object. False if there is none. */
__noinline int step_in_request(struct v8_request *request)
{
	struct v8_object object = { 0 };

	if (!request || request->rest.start >= request->rest.end ||
	    !inspect_object(request->rest.start, request->type_offset, &object))
		return false;

	__u64 address = request->rest.start;

	request->rest.start += object.size;
	if (request->chosen - address >= object.size)
		return true;
	/* An object's elements are from its own place in the source, and so is an unrolled loop. */
	object.is_folded = object.class.map != read_word(request->first) &&
			   read_word(address + ELEMENTS_OFFSET) != request->first + HEAP_TAG &&
			   read_word(request->first + ELEMENTS_OFFSET) != address + HEAP_TAG;
	request->picked = object;
	return true;
}

/*
 * Compiled code asks once for several objects, and this picks the one that holds a random byte. It
 * asks for as much as its longest path needs. So unless the objects end with the request, those
 * after the first may be from anywhere.
 */
__noinline int pick_object(__u64 address, __u64 size, const struct v8_probe *layout,
			   struct v8_object *object)
{
	if (!object || !layout || !inspect_object(address, layout->map_type, object))
		return 0;
	object->size = lesser(object->size, size);

	struct v8_request request = { .rest = { address + object->size, address + size },
				      .chosen = address + bpf_get_prandom_u32() % (size | 1),
				      .type_offset = layout->map_type,
				      .first = address };

#pragma unroll /* as in DEFINE_LOOP */
	for (int i = 0; i < MAX_FOLDED_OBJECTS; i++) {
		if (!step_in_request(&request))
			break;
	}
	/* V8 can move a buffer's start past the object, which then is not the first in it. */
	if (request.rest.start != request.rest.end && size - object->size > MAX_FOLDED_SIZE)
		*object = (struct v8_object){ .size = size };
	else if (request.rest.start == request.rest.end && request.picked.size)
		*object = request.picked;
	return 0;
}

static __always_inline void
find_large_object(__u64 space, __u64 size, const struct v8_probe *layout, struct v8_object *object)
{
	if (!inspect_object(read_word(space + layout->newest_large_object), layout->map_type,
			    object) ||
	    object->size != size)
		*object = (struct v8_object){ .size = size };
}

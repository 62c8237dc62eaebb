/*
 * Finds what V8 has just allocated. No symbol says where an allocator keeps its buffer, so each
 * word of it is tried against all that must be true of one.
 */
#pragma once

#include "bpf/runtime/v8/functions.bpf.h"

#define V8_PAGE_SIZE (256ULL << 10)
#define MAP_WORDS_OFFSET 8 /* a byte: an instance's size, or 0 if that varies */
#define LENGTH_OFFSET 12   /* in a string, and as the upper half of an array's small integer */
#define ARRAY_HEADER_SIZE 16
#define SEARCHED_WORDS 48
#define MAX_FOLDED_OBJECTS 16

struct v8_buffer {
	__u64 start;
	__u64 top;
	__u64 limit;
};

struct v8_object {
	struct v8_class class;
	__u64 size; /* too large, if it is an array of bytes */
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
	struct v8_object first = { 0 };

	return buffer && !bpf_probe_read_user(buffer, sizeof(*buffer), (const void *)address) &&
	       !((buffer->start | buffer->top) % WORD) && buffer->start < buffer->top &&
	       buffer->top <= buffer->limit &&
	       buffer->start / V8_PAGE_SIZE == (buffer->limit - 1) / V8_PAGE_SIZE &&
	       inspect_object(buffer->start, type_offset, &first);
}

static __always_inline __u64 read_word(__u64 address)
{
	return read_field(NULL, NULL, address + HEAP_TAG, 0, WORD);
}

/* It is the one that has just been found too full for `size` more bytes. 0 if there is none. */
__noinline __u64 find_buffer(__u64 allocator, __u64 size, __u64 type_offset)
{
	struct v8_buffer buffer = { 0 };

#pragma unroll /* as in DEFINE_LOOP */
	for (__u64 i = 0; i < SEARCHED_WORDS; i++) {
		__u64 address = read_word(allocator + i * WORD);

		if (read_buffer(address, type_offset, &buffer) &&
		    buffer.limit - buffer.top < size + WORD)
			return address;
	}
	return 0;
}

/* Compiled code makes several objects in one allocation: this one holds a random byte of it. */
__noinline int pick_object(__u64 address, __u64 size, __u64 type_offset, struct v8_object *object)
{
	__u64 end = address + size;
	__u64 chosen = address + bpf_get_prandom_u32() % (size | 1);

	if (!object)
		return 0;

#pragma unroll /* as in DEFINE_LOOP */
	for (int i = 0; i < MAX_FOLDED_OBJECTS; i++) {
		if (!inspect_object(address, type_offset, object))
			break;
		if (object->size >= end - address) {
			object->size = end - address;
			break;
		}
		address += object->size;
		if (address > chosen)
			break;
	}
	return 0;
}

/* A space for large objects points to its newest one. */
__noinline int find_large_object(__u64 space, __u64 size, __u64 type_offset,
				 struct v8_object *object)
{
	if (!object)
		return 0;

#pragma unroll /* as in DEFINE_LOOP */
	for (__u64 i = 0; i < SEARCHED_WORDS; i++) {
		if (inspect_object(read_word(space + i * WORD), type_offset, object) &&
		    object->size == size)
			return 0;
	}
	*object = (struct v8_object){ .size = size };
	return 0;
}

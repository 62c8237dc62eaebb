/*
 * Encodes the fields of protocol buffers. A profile has millions of small messages, for which
 * protobuf-c takes longer than gzip does.
 */
#pragma once

#include "resolve/base/base.h"

#define MAX_VARINT_SIZE ((size_t)10)
#define MAX_FIELD_SIZE (1 + MAX_VARINT_SIZE) /* without the bytes of one that has any */

enum wire_type {
	WIRE_NUMBER = 0,
	WIRE_64_BITS = 1,
	WIRE_BYTES = 2,
	WIRE_32_BITS = 5,
};

/* These are as in profile.proto. */
enum field_number {
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING = 6,
	SAMPLE_LOCATION_IDS = 1,
	SAMPLE_VALUES = 2,
	SAMPLE_LABEL = 3,
	LOCATION_ID = 1,
	LOCATION_MAPPING_ID = 2,
	LOCATION_ADDRESS = 3,
	LOCATION_LINE = 4,
};

/* Each of these writes at `next`, and gives the place after that. A field's number is under 16. */

static inline uint8_t *put_varint(uint8_t *next, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*next++ = (uint8_t)(value | 0x80);
	*next++ = (uint8_t)value;
	return next;
}

/* A field that is 0 is left out. */
static inline uint8_t *put_number(uint8_t *next, unsigned int field, uint64_t value)
{
	return value ? put_varint(put_varint(next, field << 3 | WIRE_NUMBER), value) : next;
}

static inline uint8_t *put_bytes(uint8_t *next, unsigned int field, const void *bytes, size_t size)
{
	return mempcpy(put_varint(put_varint(next, field << 3 | WIRE_BYTES), size), bytes, size);
}

/* Puts a message whose fields are numbers, from field 1 on, and take under 128 bytes. */
static inline uint8_t *put_message(uint8_t *next, unsigned int field, const uint64_t *numbers,
				   size_t count)
{
	uint8_t *size = put_varint(next, field << 3 | WIRE_BYTES);

	next = size + 1;
	for (unsigned int i = 0; i < count; i++)
		next = put_number(next, i + 1, numbers[i]);
	*size = (uint8_t)(next - size - 1);
	return next;
}

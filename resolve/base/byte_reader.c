#include "resolve/base/byte_reader.h"

#include <endian.h>

size_t byte_reader_left(const struct byte_reader *reader)
{
	return reader->failed ? 0 : reader->size - reader->position;
}

const void *byte_reader_take(struct byte_reader *reader, size_t size)
{
	if (reader->failed || !reader->bytes || size > byte_reader_left(reader)) {
		reader->failed = true;
		return NULL;
	}
	reader->position += size;
	return reader->bytes + reader->position - size;
}

void byte_reader_seek(struct byte_reader *reader, size_t position)
{
	if (position > reader->size)
		reader->failed = true;
	else
		reader->position = position;
}

uint64_t byte_reader_unsigned(struct byte_reader *reader, size_t size)
{
	const void *bytes = byte_reader_take(reader, size);
	uint64_t value = 0;

	if (bytes)
		memcpy(&value, bytes, MIN(size, sizeof(value)));
	return le64toh(value);
}

uint8_t byte_reader_u8(struct byte_reader *reader)
{
	const uint8_t *byte = byte_reader_take(reader, sizeof(*byte));

	return byte ? *byte : 0;
}

uint32_t byte_reader_u32(struct byte_reader *reader)
{
	return (uint32_t)byte_reader_unsigned(reader, sizeof(uint32_t));
}

uint64_t byte_reader_u64(struct byte_reader *reader)
{
	return byte_reader_unsigned(reader, sizeof(uint64_t));
}

uint64_t byte_reader_leb128(struct byte_reader *reader)
{
	uint64_t value = 0;

	for (unsigned int shift = 0; shift < 64; shift += 7) {
		uint8_t byte = byte_reader_u8(reader);

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return value;
	}
	reader->failed = true;
	return 0;
}

static int64_t extend_sign(uint64_t value, size_t bits)
{
	return bits && bits < 64 ? (int64_t)(value << (64 - bits)) >> (64 - bits) : (int64_t)value;
}

int64_t byte_reader_signed(struct byte_reader *reader, size_t size)
{
	return extend_sign(byte_reader_unsigned(reader, size), 8 * size);
}

int64_t byte_reader_sleb128(struct byte_reader *reader)
{
	size_t start = reader->position;
	uint64_t value = byte_reader_leb128(reader);

	return extend_sign(value, 7 * (reader->position - start));
}

const char *byte_reader_string(struct byte_reader *reader)
{
	size_t left = byte_reader_left(reader);
	size_t length = left ? strnlen((const char *)reader->bytes + reader->position, left) : 0;
	const char *string = byte_reader_take(reader, length + 1);

	return string ? string : "";
}

int64_t zigzag_decode(uint64_t value)
{
	return (int64_t)(value >> 1) ^ -(int64_t)(value & 1);
}

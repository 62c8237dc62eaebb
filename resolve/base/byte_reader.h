/* The one way to take apart foreign bytes. A read past the end gives 0 and sets failed. */
#pragma once

#include "resolve/base/base.h"

struct byte_reader {
	const uint8_t *bytes;
	size_t size;
	size_t position;
	bool failed;
};

/* Returns NULL if fewer than size bytes are left. */
const void *byte_reader_take(struct byte_reader *reader, size_t size);
void byte_reader_seek(struct byte_reader *reader, size_t position);
size_t byte_reader_left(const struct byte_reader *reader);

/* Returns a little-endian number of 1 to 8 bytes. */
uint64_t byte_reader_unsigned(struct byte_reader *reader, size_t size);
uint8_t byte_reader_u8(struct byte_reader *reader);
uint32_t byte_reader_u32(struct byte_reader *reader);
uint64_t byte_reader_u64(struct byte_reader *reader);
uint64_t byte_reader_leb128(struct byte_reader *reader);
int64_t byte_reader_signed(struct byte_reader *reader, size_t size);
int64_t byte_reader_sleb128(struct byte_reader *reader);

/* Returns a string that ends in NUL, or "" on failure. */
const char *byte_reader_string(struct byte_reader *reader);

int64_t zigzag_decode(uint64_t value);

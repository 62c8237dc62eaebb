/* Bytes that are read on demand: an assembly is large, and a profile needs little of it. */
#pragma once

#include "resolve/base/base.h"

struct byte_source {
	/* Returns true only if all of the bytes were there. */
	bool (*read)(void *context, uint64_t offset, void *buffer, size_t size);
	void *context;
};

struct extent {
	uint64_t offset;
	uint64_t size;
};

/* The bytes must outlast the source. */
struct byte_source byte_source_of(GBytes *bytes);

/* Returns a little-endian number of 1 to 4 bytes, or 0 if it cannot be read. */
uint32_t byte_source_number(const struct byte_source *source, uint64_t offset, size_t size);

/* Returns NULL if the text does not end within the extent, or is longer than any real name. */
char *byte_source_string(const struct byte_source *source, struct extent extent);

/* Returns NULL if the extent is larger than the limit, or cannot be read. */
GBytes *byte_source_copy(const struct byte_source *source, struct extent extent, size_t limit);

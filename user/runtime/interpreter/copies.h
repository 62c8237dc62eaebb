/* The pieces of a process's memory that its read plan has copied at one sample. */
#pragma once

#include "user/unwind/cursor.h"

struct copies {
	struct bytes output;
	uint32_t *index; /* by address; each is the offset of a copy's bytes, or 0 */
	size_t mask;
};

/* The snapshot must outlive the result. */
struct copies copies_open(const struct snapshot *snapshot);
void copies_clear(struct copies *copies);

typedef struct copies copies_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(copies_t, copies_clear)

/* Gives the longest copy that starts at this very address, or an empty one. */
struct bytes copied_at(const struct copies *copies, uint64_t address);

/* Returns false if the plan has not got as far as that note. */
bool copied_note(const struct copies *copies, const char *owner, uint8_t number, uint64_t *value);

/* Gives a number of 1 to 8 bytes, or 0 if it is not wholly inside. */
static inline uint64_t number_in(struct bytes bytes, size_t offset, size_t size)
{
	uint64_t number = 0;

	if (offset <= bytes.size && size <= bytes.size - offset)
		memcpy(&number, (const char *)bytes.data + offset, size);
	return number;
}

static inline uint64_t word_in(struct bytes bytes, size_t offset)
{
	return number_in(bytes, offset, WORD_SIZE);
}

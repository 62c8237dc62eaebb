#include "user/runtime/interpreter/copies.h"

#include "user/runtime/interpreter/plan.h"

#define HEADER_SIZE sizeof(struct copy_header)

static struct copy_header header_before(const struct copies *copies, size_t offset)
{
	struct copy_header header;

	memcpy(&header, (const char *)copies->output.data + offset - HEADER_SIZE, HEADER_SIZE);
	return header;
}

static uint32_t *slot_of(const struct copies *copies, uint64_t address)
{
	size_t slot = hash_pair(address, 0) & copies->mask;

	while (copies->index[slot] && header_before(copies, copies->index[slot]).address != address)
		slot = (slot + 1) & copies->mask;
	return &copies->index[slot];
}

struct copies copies_open(const struct snapshot *snapshot)
{
	struct copies copies = { .output = snapshot->probed[PROBE_PLAN] };
	/* A copy takes two words at least, so half of the slots stay free. */
	size_t slots = (size_t)1 << g_bit_storage(copies.output.size / WORD_SIZE);

	copies.index = g_new0(uint32_t, slots);
	copies.mask = slots - 1;
	for (size_t offset = HEADER_SIZE; offset <= copies.output.size;) {
		struct copy_header header = header_before(&copies, offset);
		size_t size = header.size;
		uint32_t *slot = slot_of(&copies, header.address);

		if (size > copies.output.size - offset)
			break;
		if (size && (!*slot || header_before(&copies, *slot).size < size))
			*slot = (uint32_t)offset;
		offset += size + -size % WORD_SIZE + HEADER_SIZE;
	}
	return copies;
}

void copies_clear(struct copies *copies)
{
	g_clear_pointer(&copies->index, g_free);
}

struct bytes copied_at(const struct copies *copies, uint64_t address)
{
	uint32_t offset = *slot_of(copies, address);

	if (!offset)
		return (struct bytes){ 0 };
	return (struct bytes){ .data = (const char *)copies->output.data + offset,
			       .size = header_before(copies, offset).size };
}

bool copied_note(const struct copies *copies, const char *owner, uint8_t number, uint64_t *value)
{
	struct bytes note = copied_at(copies, NOTE_ADDRESS(plan_note_key(owner, number)));

	*value = word_in(note, 0);
	return note.size;
}

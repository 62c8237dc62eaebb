#include "user/profile/hash_index.h"

#include "user/profile/large_arrays.h"

#define INITIAL_SLOTS 16

struct hash_index hash_index_new(void)
{
	return (struct hash_index){ .slots = g_new0(struct hash_slot, INITIAL_SLOTS),
				    .mask = INITIAL_SLOTS - 1 };
}

void hash_index_clear(struct hash_index *index)
{
	g_clear_pointer(&index->slots, g_free);
}

static void grow(struct hash_index *index)
{
	g_autofree struct hash_slot *old = index->slots;
	size_t old_count = (size_t)index->mask + 1;

	index->slots = zeroed_array(2 * old_count, sizeof(*old));
	index->mask = 2 * index->mask + 1;
	for (size_t i = 0; i < old_count; i++) {
		uint32_t position = old[i].hash;

		if (!old[i].number)
			continue;
		while (index->slots[position & index->mask].number)
			position++;
		index->slots[position & index->mask] = old[i];
	}
}

void hash_index_fill(struct hash_index *index, struct hash_slot *slot, uint32_t hash,
		     uint32_t number)
{
	*slot = (struct hash_slot){ .hash = hash, .number = number + 1 };
	if (++index->count > index->mask - index->mask / 4)
		grow(index);
}

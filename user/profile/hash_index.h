/*
 * Finds the numbers of elements that are stored elsewhere, by their hashes. It is written by hand
 * because every frame of every sample goes through one.
 */
#pragma once

#include "resolve/base/base.h"

struct hash_slot {
	uint32_t hash;
	uint32_t number; /* + 1; 0 in a free slot */
};

struct hash_index {
	struct hash_slot *slots;
	uint32_t mask;
	uint32_t count;
};

struct hash_index hash_index_new(void);
void hash_index_clear(struct hash_index *index);

/* Gives each slot with the hash in turn, and then a free one. *position starts as the hash. */
static inline struct hash_slot *hash_index_probe(const struct hash_index *index, uint32_t hash,
						 uint32_t *position)
{
	for (;;) {
		struct hash_slot *slot = &index->slots[(*position)++ & index->mask];

		if (!slot->number || slot->hash == hash)
			return slot;
	}
}

/* Takes the free slot that a probe has just given. */
void hash_index_fill(struct hash_index *index, struct hash_slot *slot, uint32_t hash,
		     uint32_t number);

static inline size_t hash_index_size(const struct hash_index *index)
{
	return ((size_t)index->mask + 1) * sizeof(struct hash_slot);
}

/* Callers that have been checked and named, as most of a stack was in the samples before it. */
#pragma once

#include "user/unwind/frame.h"

/*
 * The key is a return address, or the complement of an interpreted frame's bytecode pointer. An
 * address in the interpreter has no site, as any method can return there.
 */
struct known_frame {
	uint64_t key;
	uint64_t valid_until;
	const struct inline_chain *site;
	union {
		uint64_t frame_size; /* with a return address */
		uint64_t method;     /* with a bytecode pointer */
	};
};

/* All zeros is an empty table. */
struct known_frames {
	struct known_frame *slots;
	size_t capacity;
	size_t count;
	uint64_t valid_from;
};

void known_frames_clear(struct known_frames *frames);
void known_frames_add(struct known_frames *frames, struct known_frame frame, uint64_t valid_from);

static inline struct known_frame *known_frames_slot(const struct known_frames *frames, uint64_t key)
{
	for (uint64_t hash = hash_pair(key, 0);; hash++) {
		struct known_frame *slot = &frames->slots[hash & (frames->capacity - 1)];

		if (slot->key == key || !slot->key)
			return slot;
	}
}

/* Returns NULL unless the frame is known for a sample of that time. */
static inline const struct known_frame *known_frames_find(const struct known_frames *frames,
							  uint64_t key, uint64_t time)
{
	if (!frames->count || time < frames->valid_from)
		return NULL;

	const struct known_frame *slot = known_frames_slot(frames, key);

	return slot->key && time <= slot->valid_until ? slot : NULL;
}

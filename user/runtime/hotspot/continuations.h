/*
 * A virtual thread that leaves its carrier is frozen into stack chunks on the heap. When it goes
 * on, its frames are thawed a few at a time, and the outermost of those returns to a barrier.
 */
#pragma once

#include "user/runtime/hotspot/heap.h"

struct walk;

/* The frames of a chunk lie between sp and the bottom. */
struct chunk {
	const struct copies *copies;
	uint64_t first_copy;
	uint64_t sp;
	uint64_t bottom;
};

void continuations_learn(struct jvm *jvm);
void continuations_plan(const struct jvm *jvm, struct plan_builder *plan);

bool chunk_read(const struct chunk *chunk, uint64_t address, uint64_t *word);

/* Adds the frames that are still frozen. If any is not certain, it adds none and returns false. */
bool walk_add_frozen_frames(struct walk *walk);

/* Moves the cursor into the frame of enterSpecial, by which the carrier has entered the thread. */
bool walk_leave_continuation(const struct walk *walk);

/* What HotSpot needs from the folder of each processor. */
#pragma once

#include "resolve/base/base.h"

struct chunk;
struct process;
struct walk;

/* Names the frame, and moves the cursor to its caller. */
bool walk_step_blob(struct walk *walk);

/*
 * Does the same for a run of known frames, and adds all but the last to the stack. Returns false if
 * there is none.
 */
bool walk_step_known_frames(struct walk *walk);

/* Adds the frames of a stack chunk to the stack. Returns false at one that it cannot verify. */
bool walk_add_chunk(const struct walk *walk, const struct chunk *chunk);

/* Finds where a thread's record has its continuation's entry, in the code of the stubs, or 0. */
uint32_t continuation_entry_field(const uint8_t *stubs, size_t size);

/* Returns the target of the direct call that returns to the pc, or 0. */
uint64_t direct_call_target(struct process *process, uint64_t pc);

/* One piece of the template interpreter. */
struct codelet {
	uint64_t address;
	const uint8_t *code;
	size_t size;
	GArray *transitions;
};

/* A transition starts with its address, and covers code that builds or removes a frame. */
GArray *transitions_new(void);
void transitions_find(const struct codelet *codelet, const char *description);

/*
 * The steps that led to the root of a thread's last sample. A step depends on the cursor and on
 * the words that it reads, so where those are the same again, the rest of the way is known.
 */
#pragma once

#include "user/unwind/frame.h"

struct trail;

struct trail *trail_new(void);
void trail_free(struct trail *trail);
void trail_forget(struct trail *trail);

/*
 * Keeps the steps that still hold, and has the cursor's reads logged. `version` is what
 * frame_cache_enter gave.
 */
void trail_begin(struct trail *trail, struct cursor *cursor, uint64_t version);

/* Whether the way on from the cursor is known. If not, trail_add must follow its step. */
bool trail_join(struct trail *trail, const struct cursor *cursor);
void trail_add(struct trail *trail, const struct frame *frame);

/* Returns how many frames, from the root, the sample has taken over from the last one. */
size_t trail_end(struct trail *trail, bool is_whole);

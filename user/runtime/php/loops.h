/*
 * Matches the calls of PHP's loop with the groups of frames that they run. Counting is not enough:
 * a loop goes on after its last frame has left the chain, and destructors then start further loops.
 * But the loop keeps its frame in a register, which the unwinder can nearly always recover.
 */
#pragma once

#include "user/runtime/php/frames.h"

#define NO_GROUP G_MAXUINT

struct php_loop {
	uint64_t sp;
	uint64_t address; /* in its code */
	uint64_t frame;	  /* these two are from its registers, or 0 */
	uint64_t opline;
	const struct tier *jit_tier; /* if compiled code has taken its place */
	guint group;		     /* counted from the leaf */
};

/*
 * Sets each loop's group. Both arrays start at the leaf. `are_whole` says that both reach the root.
 * Without it, the groups that are left at the end may belong to loops that were not reached.
 */
void php_match_loops(GArray *loops, const GArray *frames, bool are_whole);

/* Which kind of code a sample is charged to, and how that changes over time. */
#pragma once

#include "user/profile/profile.h"

#define TIMELINE_STEP (100 * MILLISECOND)

/*
 * The stack node of the JIT frame nearest the leaf, or EMPTY_STACK. A stub counts only if it is
 * what runs: one through which code calls the engine is passed over.
 */
uint32_t charged_frame(const struct profile *profile, uint32_t stack);

/* The tier of a stack node's own frame; NULL for EMPTY_STACK. */
const struct tier *tier_of_frame(const struct profile *profile, uint32_t stack);

void profile_add_to_timeline(struct profile *profile, struct timeline_entry entry);
void profile_drop_timeline(struct profile *profile);

/* "v8 turbofan", or "engine" for NULL. */
char *tier_title(const struct tier *tier);

/*
 * Makes a profile smaller by merging its rarest stacks. Such a stack keeps the callers that are
 * common, then has a marker, and then its leaf's function if that is common. Totals stay as they
 * are.
 */
#pragma once

#include "user/profile/profile.h"

/*
 * Halves the profile, and numbers all its parts anew. `pinned` points to samples that are yet to be
 * counted; their stacks and threads stay whole, and they get the new numbers.
 *
 * Gives each location's new number + 1, or 0 if it has gone. The caller frees that.
 */
uint32_t *profile_shrink(struct profile *profile, const GPtrArray *pinned);

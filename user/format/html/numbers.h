/* The call tree, the weights and the times, as columns of varints for page/model/profile.mjs. */
#pragma once

#include "user/format/html/leaf_notes.h"

/* Appends the nodes in depth-first order, their weights, and any timed_profile's times. */
void write_numbers(const struct call_tree *tree, const struct leaf_notes *notes,
		   const struct profile *timed_profile, GString *out);

/* The page counts whole microseconds from this time, which is in nanoseconds. */
uint64_t origin_of_times(const struct profile *profile);

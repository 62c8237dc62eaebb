/* Finds the same function in two profiles, across a release in which lines or directories moved. */
#pragma once

#include "user/profile/placed_function.h"
#include "user/profile/profile.h"

struct matching {
	GHashTable *functions[SIDES]; /* placed_functions by name */
};

/* The profiles must outlast it. */
struct matching matching_of(const struct profile *before, const struct profile *after);
void matching_clear(struct matching *matching);

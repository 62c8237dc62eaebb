/*
 * Views spell out what a file only refers to: inlined functions, a stack for each thread, a name
 * for each frame. These checks refuse a view that is out of proportion to the profile's files.
 */
#pragma once

#include "user/profile/profile.h"

/* Counts the frames of the call tree without building it. */
bool check_tree_size(const struct profile *profile, unsigned int split, GError **error);

/* May build the call tree, so check_tree_size goes first. */
bool check_folded_size(const struct profile *profile, unsigned int split, GError **error);

/* For a view that lists the whole stack at each of the samples' times. */
bool check_listed_frames(const struct profile *profile, unsigned int split, GError **error);

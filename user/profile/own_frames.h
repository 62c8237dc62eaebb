/*
 * An own frame is one in the program's own language, libraries in that language included.
 *
 * - In a process with a managed runtime, these are the functions that the runtime compiles or
 *   interprets. Its stubs, its interpreter and all native code are the engine's.
 * - In any other process they are all code in user space, except the C library and Go's runtime.
 *
 * Frames of the kernel and markers are never own.
 */
#pragma once

#include "user/profile/profile.h"

/* Tells for each location, by its number, whether it is an own frame. The caller frees it. */
bool *own_locations_of(const struct profile *profile);

/* Tells whether a frame of this name is a marker for frames that are not known. */
bool may_hide_own_frames(const char *name);

/* Every wait passes through such own frames, so their caller is what tells one from another. */
bool is_way_to_wait(const char *name);

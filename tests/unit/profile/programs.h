/* Profiles with frames of every kind, for the tests of what tells own frames from the engine's. */
#pragma once

#include "tests/unit/profile/profiles.h"

/*
 * Adds a stack that is written as in a folded file, and gives its sample. A name is of native code
 * in the program, unless it starts with "js:", "stub:", "java:", "libc:" or "kernel:". A name in
 * brackets is a marker.
 */
struct sample sample_of_frames(struct profile *profile, uint32_t thread, uint64_t count,
			       const char *frames);

/* Adds the sample too. */
void add_frames(struct profile *profile, uint32_t thread, uint64_t count, const char *frames);

/* A Node with a main thread and a collector's thread, and 100 samples. */
struct profile *node_profile_new(void);

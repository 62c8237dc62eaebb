/* Reads saved profiles, jitprof's own and other tools'. */
#pragma once

#include "user/profile/profile.h"

#define MAX_INPUT_SIZE GIB /* once unpacked */
#define MAX_INPUT_DEPTH 65536

/*
 * Adds a pprof or folded file, packed with gzip or not, to *profile, which is created if it is
 * NULL. "-" is standard input. After a failure the profile is only good for freeing.
 */
bool input_file_read(const char *path, struct profile **profile, GError **error);

/* The same from unpacked bytes. */
bool input_parse(const uint8_t *bytes, size_t size, struct profile **profile, GError **error);

/* For the readers: creates the profile, or checks that it counts the same thing. */
bool input_expect_type(struct profile **profile, const char *type, const char *unit,
		       GError **error);

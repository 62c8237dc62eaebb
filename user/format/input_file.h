/* Reads saved profiles, jitprof's own and other tools'. */
#pragma once

#include "user/format/format.h"

/* Reads a file in any format that has a reader, gzipped or not. "-" is standard input. */
struct profile *input_file_load(const char *path, GError **error);

/* Reads a file in the same way, with a choice among its sample types. */
struct profile *input_file_load_value(const char *path, struct value_choice *choice,
				      GError **error);

/* Adds a loaded file to *profile, or makes it *profile if that is NULL. Takes over `loaded`. */
bool input_file_merge(const char *path, struct profile *loaded, struct profile **profile,
		      GError **error);

/* Loads and merges. A failure leaves *profile as it was. */
bool input_file_read(const char *path, struct profile **profile, GError **error);

/* Parses and merges bytes that are already unpacked. */
bool input_parse(const uint8_t *bytes, size_t size, struct profile **profile, GError **error);

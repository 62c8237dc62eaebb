/* Finds the same source file in two profiles, whether or not its directory moved. */
#pragma once

#include "user/profile/placed_function.h"

struct source_file {
	const char *path;
	GPtrArray *functions;	   /* of placed_function */
	struct source_file *match; /* on the other side, or NULL */
};

/* Sets `match` in two tables of source_files by path. */
void match_files(GHashTable *const files[SIDES]);

/* Tells whether the name identifies the function, unlike "(anonymous)" or a minified name. */
bool has_telling_name(const struct placed_function *function);

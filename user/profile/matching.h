/* Finds the same function in two profiles, across a release in which lines or directories moved. */
#pragma once

#include "resolve/base/base.h"

struct profile;

enum side {
	BEFORE,
	AFTER,
	SIDES
};

/* A function as its name describes it: "bare file:line:column". */
struct placed_function {
	const char *name;
	char *bare;
	char *file;	/* "" if the name has none */
	int64_t line;	/* or 0 */
	int64_t column; /* or 0 */
	bool shows_column;
	struct placed_function *match; /* on the other side, or NULL */
};

struct matching {
	GHashTable *functions[SIDES]; /* placed_functions by name */
};

/* The profiles must outlast it. */
struct matching matching_of(const struct profile *before, const struct profile *after);
void matching_clear(struct matching *matching);

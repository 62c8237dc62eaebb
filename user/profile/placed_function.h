/* The code that compares two profiles sees their functions in this way. */
#pragma once

#include "resolve/base/base.h"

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

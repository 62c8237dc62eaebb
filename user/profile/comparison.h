/* Two profiles in one call tree, in which a function that moved has its later name. */
#pragma once

#include "user/profile/call_tree.h"

struct comparison {
	/* Each has every node of both profiles, under the same numbers, with its own weights. */
	struct call_tree before;
	struct call_tree after;
};

struct comparison comparison_of(const struct profile *before, const struct profile *after,
				unsigned int split);
void comparison_clear(struct comparison *comparison);

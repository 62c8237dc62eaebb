/* Self and total weight by function. */
#pragma once

#include "user/profile/call_tree.h"

struct function_total {
	uint64_t self;
	uint64_t total; /* a recursive function counts once in each stack */
	uint32_t label;
};

/* By self weight and then by total, the highest first. */
GArray *function_totals_of(const struct call_tree *tree);

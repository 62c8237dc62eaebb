/* Self and total weight by function. */
#pragma once

#include "user/profile/call_tree.h"

struct function_total {
	uint64_t self;
	uint64_t total; /* a recursive function counts once in each stack */
	uint32_t label;
	uint32_t owner; /* the label of its process or thread, or 0 for all together */
	uint32_t open;	/* frames on the path, while the totals are added up */
};

/* The rows are sorted by self weight and then by total, the highest first. */
GArray *function_totals_of(const struct call_tree *tree, const struct node_weights *weights);

/* Gives a function a row under each child of the root, which is a process or a thread. */
GArray *function_totals_by_owner(const struct call_tree *tree);

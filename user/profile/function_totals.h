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

/* Orders rows by self weight and then by total, as all of the following do. */
int compare_heaviest_function_first(const void *left, const void *right);

GArray *function_totals_of(const struct call_tree *tree, const struct node_weights *weights);

/* Gives a function a row under each child of the root, which is a process or a thread. */
GArray *function_totals_by_owner(const struct call_tree *tree, const struct node_weights *weights);

/* Counts each node for the label that is given for it, and not for its own. */
GArray *function_totals_by_row(const struct call_tree *tree, const struct node_weights *weights,
			       const uint32_t *labels_of_nodes);

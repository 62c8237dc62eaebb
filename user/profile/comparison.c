#include "user/profile/comparison.h"

/* Adding the same stacks in the same order gives the same numbers. */
static struct call_tree joint_tree(const struct profile *before, const struct profile *after,
				   unsigned int split, bool weighs_before)
{
	struct call_tree tree = call_tree_new();

	call_tree_add(&tree, after, split, !weighs_before);
	call_tree_add(&tree, before, split, weighs_before);
	return tree;
}

struct comparison comparison_of(const struct profile *before, const struct profile *after,
				unsigned int split)
{
	return (struct comparison){ joint_tree(before, after, split, true),
				    joint_tree(before, after, split, false) };
}

void comparison_clear(struct comparison *comparison)
{
	call_tree_clear(&comparison->before);
	call_tree_clear(&comparison->after);
}

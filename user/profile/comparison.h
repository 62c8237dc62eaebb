/* Two profiles in one call tree, in which a function that moved has its later name. */
#pragma once

#include "user/profile/call_tree.h"

/* The tree has every node of both profiles, and the weights of each. */
struct call_tree comparison_of(const struct profile *before, const struct profile *after,
			       unsigned int split);

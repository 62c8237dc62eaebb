/* The text view's tables of functions: the program's own, and then the engine's and kernel's. */
#pragma once

#include "user/format/format.h"
#include "user/profile/call_tree.h"

/* The tree must have SPLIT_OWN. */
void write_functions(const struct profile *profile, const struct call_tree *tree,
		     const struct render_options *options, GString *out);

/* --callers: the functions that match, who calls them, and what they call. */
#pragma once

#include "user/format/format.h"
#include "user/profile/call_tree.h"

/* The tree may be a comparison. Calls among the functions that match are left out. */
void write_callers(const struct call_tree *tree, const struct render_options *options,
		   GString *out);

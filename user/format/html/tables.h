/* The names, tiers, threads and machine code, as the JSON that page/model/profile.mjs calls Tables.
 */
#pragma once

#include "user/format/html/leaf_notes.h"

/* A comparison has neither machine code nor tiers over time. */
void write_tables(const struct call_tree *tree, const struct leaf_notes *notes,
		  const struct profile *profile, GString *out);

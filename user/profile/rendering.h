/* What every output format is: a function from a profile to bytes. */
#pragma once

#include "user/profile/profile.h"

struct render_options {
	unsigned int split;
	size_t max_rows;	      /* of a table; 0 for all */
	unsigned int depth;	      /* of the tiers view's trees */
	GRegex *function;	      /* which to disassemble, or NULL */
	const GPtrArray *labels;      /* for each pprof sample: keys and values in turn, or NULL */
	const struct profile *before; /* what a diff compares with */
};

typedef void render_function(const struct profile *profile, const struct render_options *options,
			     GString *out);

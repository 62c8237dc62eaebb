/* A pprof file's drop_frames and keep_frames: which functions are cut off, with all that they call.
 */
#pragma once

#include "user/format/pprof/parts.h"

enum cut {
	CUT_NOTHING,
	CUT_CALLEES, /* a function that was inlined here is dropped */
	CUT_LOCATION,
};

struct pruning {
	GRegex *drop; /* or NULL */
	GRegex *keep;
	bool is_too_slow;
	GByteArray *functions; /* what is known of each, by its number */
	GByteArray *cuts;      /* by location */
};

void pruning_init(struct pruning *pruning, const char *drop, const char *keep);
void pruning_clear(struct pruning *pruning);

/* Takes note of a location, and gives how many of its innermost lines are dropped. */
size_t pruning_add_location(struct pruning *pruning, struct pprof_parts *parts, uint32_t location,
			    const struct source_line *lines, size_t count);

enum cut pruning_cut_at(const struct pruning *pruning, uint32_t location);

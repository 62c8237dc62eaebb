/* Finds what a stack lacks, as far as its frames show. */
#pragma once

#include "user/profile/profile.h"

struct flaws {
	union {
		struct {
			bool is_truncated : 1;
			bool has_unnamed_code : 1;
			bool is_inexact : 1;
			bool is_merged : 1; /* with other rare stacks */
			/* The innermost function of its language is interpreted, and has no frame.
			 */
			bool hides_function : 1;
			bool has_language_frame : 1;
			uint8_t interpreter; /* that hides it; see interpreter_at */
		};
		uint16_t bits;
	};
};

/* Looks at each stack and location of one profile once. The profile may grow meanwhile. */
struct flaw_finder {
	const struct profile *profile;
	GArray *by_stack;
	GArray *by_location;
};

void flaw_finder_init(struct flaw_finder *finder, const struct profile *profile);
void flaw_finder_clear(struct flaw_finder *finder);
struct flaws flaws_of(struct flaw_finder *finder, const struct sample *sample);

/* The marker for rare stacks with these flaws. It names them, so that they are still counted. */
const char *rare_stacks_name(struct flaws flaws);

/* Follows the paths through a function, until one gives a rule. */
#pragma once

#include "user/arch/machine.h"

/* A search explores each instruction once. Paths that have made no call go first: a call may not
 * return. */
struct exploration {
	struct machine_code *code;
	uint64_t start; /* paths stay within these, if end is not 0 */
	uint64_t end;
	bool may_jump_out;
	GHashTable *visited;
	GQueue paths;
};

/* Gives a rule if the machine has got to where one can be read off. */
typedef struct rule *goal_function(const struct machine *before, const struct machine *after,
				   enum flow flow, uint64_t argument);

/* Returns the first rule that the goal gives on a path from pc, or NULL. */
struct rule *explore(struct exploration *search, uint64_t pc, goal_function *goal,
		     uint64_t argument);

/* The ways in which runtimes execute code, from interpreters to optimising compilers. */
#pragma once

#include "resolve/base/base.h"

/* The names of functions that are known only to be there. */
#define INLINED_NAME "[inlined]"
#define INTERPRETED_NAME "[interpreted]"
#define UNREAD_NAME "[unread]" /* an interpreter's frame whose function could not be read */
#define UNREAD_WAIT_NAME "[waiting for an unread class]"

enum tier_level {
	TIER_UNKNOWN,
	TIER_STUB,
	TIER_REGEXP,
	TIER_INTERPRETER,
	TIER_BASELINE,
	TIER_MIDDLE,
	TIER_OPTIMIZED,
};

struct tier {
	const char *runtime;
	const char *name;
	enum tier_level level;
	/* Every function in it has rbp as its frame pointer whenever it calls another. */
	bool keeps_frame_pointer;
};

/* Never NULL: anything unknown is the tier "jit" of the runtime "jit". */
const struct tier *tier_find(const char *runtime, const char *name);
const struct tier *tier_unknown(void);

/* Whether its runtime has an optimising compiler for it to move up to. */
bool tier_has_optimiser_above(const struct tier *tier);

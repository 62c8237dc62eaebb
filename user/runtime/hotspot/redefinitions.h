/* An agent that redefines a class has its methods freed, with no class being unloaded. */
#pragma once

#include "user/runtime/hotspot/layout.h"

struct redefinitions {
	uint64_t counter; /* its address, or 0 if libjvm has no symbol for it */
	uint64_t count;
	uint64_t unchanged_since; /* 0 while there has been none */
	uint64_t checked_at;
};

/*
 * Without the counter, each collection counts in a JVM that is able to redefine classes, since
 * their old methods are freed only after one.
 */
void redefinitions_check(struct redefinitions *redefinitions, struct process *process,
			 const struct hotspot_layout *layout);

/* Tells whether there was certainly no redefinition from the one time up to the other. */
bool redefinitions_spare(const struct redefinitions *redefinitions, uint64_t from, uint64_t until);

/*
 * From JDK 20 on, only the garbage collector frees compiled methods, after a cycle of marking has
 * found them unused. So one that was running between two cycles stays until the next one starts.
 */
#pragma once

#include "user/process/memory.h"

struct marking {
	uint64_t counter; /* the address of CodeCache::_gc_epoch, or 0 if it is of no use */
	uint64_t epoch;	  /* is odd during a cycle, and 0 if it is not known */
	uint64_t unchanged_since;
	uint64_t checked_at;
};

/* Makes sure that the epoch has been read since that time. Returns true if it has changed. */
bool marking_check(struct marking *marking, struct process *process, uint64_t time);

/* Tells whether a compiled method that ran at that time was still there at the last check. */
bool marking_spares(const struct marking *marking, uint64_t running_at);

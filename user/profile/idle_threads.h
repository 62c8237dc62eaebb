/* The threads of a wall profile that never ran: each spent the whole time in one wait. */
#pragma once

#include "user/profile/profile.h"

/*
 * Tells for each sample whether it is of such a thread, which then has no other. If no thread ran,
 * none counts as idle. The caller frees the result.
 */
bool *idle_samples_of(const struct profile *profile);

/* Call it before cutting a span, since those that wait throughout a stall are what it is about. */
void note_threads_that_ran(struct profile *profile);

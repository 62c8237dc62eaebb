/* The threads of a wall profile that never ran: each spent the whole time in one wait. */
#pragma once

#include "user/profile/profile.h"

/*
 * Tells for each sample whether it is of such a thread, which then has no other. If no thread ran,
 * none counts as idle. The caller frees the result.
 */
bool *idle_samples_of(const struct profile *profile);

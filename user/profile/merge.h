/* Adds profiles up. */
#pragma once

#include "user/profile/profile.h"

/* Fails if a sum is past what pprof's signed 64-bit numbers can hold. */
bool profile_check_sums(const struct profile *profile, GError **error);

/* Adds all of `from`, or fails and changes nothing. The error speaks of `from` as "it". */
bool profile_merge(struct profile *into, const struct profile *from, GError **error);

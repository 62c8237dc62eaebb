/* Makes and copies profiles that have a heap. */
#pragma once

#include "user/profile/profile.h"

/* `interval` is the mean number of bytes between two sampled objects. */
struct profile *heap_profile_new(uint64_t interval);

/* Gives the fate of a part of a sample that the profile has already. */
void heap_add_cohort(struct profile *profile, struct cohort cohort);

/* `numbers` is as for sample_times_copy. It does nothing if `from` has no heap. */
void heap_copy(struct profile *into, const struct profile *from, const uint32_t *numbers);

/* The separately compiled versions of functions, and their machine code where it was kept. */
#pragma once

#include "user/profile/profile.h"

#define MAX_KEPT_CODE_SIZE MIB

struct code_target {
	uint64_t address;
	uint32_t location; /* which has its name */
};

struct version_weight {
	uint64_t weight;
	uint32_t version;
	uint32_t location; /* one of those in it */
};

/* Puts the location into the version with this place, module and function. */
struct code_version *profile_set_version(struct profile *profile, uint32_t location,
					 struct code_version version);

/* Versions count from 1; a location that is in none has the version 0. */
struct code_version *profile_version(const struct profile *profile, uint32_t number);

/* The weight of the samples that end in each location. The caller frees it. */
uint64_t *profile_self_weights(const struct profile *profile);

/* The versions that have samples of their own, the hottest first. */
GArray *profile_hot_versions(const struct profile *profile, const uint64_t *self_weights);

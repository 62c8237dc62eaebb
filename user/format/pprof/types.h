/* Which of a pprof file's sample types is shown, and what a sample then counts and weighs. */
#pragma once

#include "user/format/pprof/pprof.h"
#include "user/profile/profile.h"

#define MAX_SAMPLE_TYPES 64

struct sample_type {
	const char *name;
	const char *unit;
};

struct sample_types {
	struct sample_type all[MAX_SAMPLE_TYPES];
	size_t count;
	const char *default_name;
	struct sample_type period_type;
	uint64_t period;

	/* sample_types_choose fills these in. An index is `count` for a missing type. */
	size_t value_index;
	size_t count_index;
	size_t objects_index;
	uint64_t scale; /* from the file's unit to the profile's */
	bool counts_periods;
};

/* Gives an empty profile of the chosen type, or NULL if a required one is missing. */
struct profile *sample_types_choose(struct sample_types *types, struct value_choice *choice);

/* Fills in the sample's numbers from one value of each type. False if one that it needs is
 * negative. */
bool sample_types_weigh(const struct sample_types *types, const int64_t *values,
			struct profile *profile, struct sample *sample);

/* Brings the timeline into the unit of the profile's values, once all has been read. */
void sample_types_weigh_timeline(const struct sample_types *types, struct profile *profile);

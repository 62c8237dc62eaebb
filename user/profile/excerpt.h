/* Copies parts of a profile into a new one, which gets only what those parts refer to. */
#pragma once

#include "user/profile/profile.h"

struct excerpt {
	const struct profile *from;
	struct profile *profile;
	/* The new numbers + 1, by the old ones; 0 for what has not been copied. */
	uint32_t *modules;
	uint32_t *functions;
	uint32_t *locations;
	uint32_t *versions;
	uint32_t *stacks;
	uint32_t *threads;
	uint32_t *samples;
	const bool *kept_locations; /* if this is set, stacks are copied without the others */
	struct intern_table bare_locations;
	GArray *path; /* room to work in */
};

/* The new profile starts with the columns, start and counters of the old one, and no samples. */
struct excerpt excerpt_new(const struct profile *from);
void excerpt_clear(struct excerpt *excerpt);

/* These take a number in the old profile, and give that in the new one. */
uint32_t excerpt_stack(struct excerpt *excerpt, uint32_t stack);
uint32_t excerpt_thread(struct excerpt *excerpt, uint32_t thread);

/* Copies the sample of that number, with a stack and a thread of the new profile. */
void excerpt_add_sample(struct excerpt *excerpt, uint32_t number, uint32_t stack, uint32_t thread);

/* Adds the times of the samples that have been copied. */
void excerpt_add_times(struct excerpt *excerpt);

/* Gives a location that has only the module and the innermost function of this one. */
uint32_t excerpt_leaf(struct excerpt *excerpt, uint32_t location);

/* Gives the same location each time for a name. */
uint32_t excerpt_marker(struct excerpt *excerpt, const char *name);

/* Adds the machine code of the versions that have been copied. */
void excerpt_add_code(struct excerpt *excerpt);

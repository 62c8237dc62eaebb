/* A profile as other viewers take it: a track for each thread, with its samples in time order. */
#pragma once

#include "user/profile/sample_times.h"

struct track {
	const struct thread *thread; /* the latest, where its name or state changed */
	char *name;
	GArray *samples; /* of timed_sample, whose times count from the origin */
	uint64_t value;
};

struct tracks {
	GArray *all; /* the heaviest first */
	uint64_t origin;
};

/* The samples of a profile without times simply follow each other, and each name says so. */
struct tracks tracks_of(const struct profile *profile);
void tracks_clear(struct tracks *tracks);

/* The time that one sample stands for; a millisecond if it stands for something else. */
uint64_t track_interval(const struct profile *profile);

/* "[sleeping]", the root frame of a sample in a wall profile; else NULL. The caller frees it. */
char *state_frame_name(const struct thread *thread);

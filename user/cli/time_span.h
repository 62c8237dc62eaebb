/* --since and --until: cuts each file as it is read, and tells what span was used. */
#pragma once

#include "user/cli/quantities.h"
#include "user/profile/profile.h"

struct time_span {
	struct given_time since;
	struct given_time until;
	uint64_t origin; /* the start of the earliest file, or 0 while none is known */
	uint64_t used_start;
	uint64_t used_end;
	uint64_t time_step;
	size_t whole_files;
	size_t undated_files;
};

/* A time that counts from the start needs to know the files beforehand. */
struct time_span time_span_new(struct given_time since, struct given_time until,
			       const char *const *paths, size_t count);

bool time_span_is_given(const struct time_span *span);

/* False for a file of the agent's that is outside the span, and so need not be read. */
bool time_span_may_overlap(const struct time_span *span, const char *path);

/* Cuts one file's profile. False if nothing of it is in the span. */
bool time_span_cut(struct time_span *span, struct profile *profile);

/* Says what was used, and what could not be cut. Each line starts with the label. */
void time_span_say(const struct time_span *span, const char *label);

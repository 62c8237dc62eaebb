/*
 * When each sample was taken. A profile's samples are totals by stack and thread, and the times say
 * how each total is spread. A sample from a file that has no times is in the totals only.
 *
 * To read them, call sample_times_in_order, or go through sample_times_at where the order does not
 * matter. Code that changes or drops samples uses profile_edit_samples, and code that copies them
 * to another profile uses sample_times_copy; either carries the times along.
 */
#pragma once

#include "user/profile/profile.h"

/* A profile has at most this many times besides one for each sample. Past that they get coarser. */
#define MAX_REPEATED_TIMES 800000

/*
 * One sample, or several of the same stack and thread, such as those of a thread that sleeps. The
 * first is at `time` and the last at `time + span`, with the others spread evenly between them.
 */
struct timed_sample {
	uint64_t time; /* CLOCK_REALTIME; this and the span are whole microseconds */
	uint64_t span;
	uint32_t number;      /* of the total that it is a part of, for profile_sample */
	struct sample sample; /* the stack and thread, and this part's count and value */
};

/* Tells whether the profile has samples, and a time for every one. */
static inline bool profile_has_times(const struct profile *profile)
{
	return profile->sums.count && profile->sums.timed == profile->sums.count;
}

static inline uint32_t sample_times_count(const struct profile *profile)
{
	return profile->times->len;
}

struct timed_sample sample_times_at(const struct profile *profile, uint32_t index);

/* All of them, as timed_sample, the earliest first. The caller frees the array. */
GArray *sample_times_in_order(const struct profile *profile);

/* When the recording ended. Of merged ones, `duration` leaves out their gaps. */
uint64_t profile_end(const struct profile *profile);

/* The part from `since` up to but not including `until`. Its count is 0 if there is none. */
struct timed_sample timed_sample_between(const struct timed_sample *timed, uint64_t since,
					 uint64_t until);

/* Adds a sample to the totals, with its time. `number` is ignored. */
void profile_add_timed_sample(struct profile *profile, struct timed_sample timed);

/* The same for a thread that has not run since its last sample, whose span then grows. */
void profile_repeat_sample(struct profile *profile, struct timed_sample timed);

/* Gives the time of a part of a total that is there already. The stack and thread are ignored. */
void sample_times_add(struct profile *profile, struct timed_sample timed);

/* `numbers` has, for each sample of `from`, its number in `into` + 1, or 0 if it was left out. */
void sample_times_copy(struct profile *into, const struct profile *from, const uint32_t *numbers);

/* Joins the times that are nearest, until there are at most this many more times than samples. */
void sample_times_coarsen(struct profile *profile, uint32_t max_repeats);

/* Corrects the counters of a profile from which this many samples were left out. */
void profile_note_dropped(struct profile *profile, uint64_t dropped);

/* It may change the sample's stack and thread, and add to the profile. False drops the sample. */
typedef bool sample_editor(struct profile *profile, struct sample *sample, void *context);

/* Passes each sample through the function. Samples that become equal are joined. */
void profile_edit_samples(struct profile *profile, sample_editor *edit, void *context);

/* Keeps the samples from `since` up to but not including `until`. The profile must have times. */
void profile_keep_span(struct profile *profile, uint64_t since, uint64_t until);

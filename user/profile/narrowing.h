/* Makes a profile of only some samples of another, or of only its own frames. */
#pragma once

#include "user/profile/label_filter.h"
#include "user/profile/pattern.h"
#include "user/profile/profile.h"

/* Each pattern may be NULL. The patterns see the whole stack, also with `is_own_only`. */
struct narrowing {
	struct pattern *focus;	/* keeps the samples with a frame that matches */
	struct pattern *ignore; /* drops them */
	struct pattern *thread;
	struct label_filter *labels; /* or NULL */
	bool is_own_only;
};

static inline bool narrowing_drops_samples(const struct narrowing *narrowing)
{
	return narrowing->focus || narrowing->ignore || narrowing->thread || narrowing->labels;
}

static inline bool narrowing_is_set(const struct narrowing *narrowing)
{
	return narrowing_drops_samples(narrowing) || narrowing->is_own_only;
}

/* Fails if a pattern has given up, so that what was narrowed with it is wrong. */
bool narrowing_check(const struct narrowing *narrowing, GError **error);
void narrowing_clear(struct narrowing *narrowing);

/* The new profile has the times and the machine code of its samples. */
struct profile *profile_narrowed(const struct profile *profile, const struct narrowing *narrowing,
				 GError **error);

/* A narrower does the same for one sample at a time. The profile must not change meanwhile. */
struct narrower;

struct narrower *narrower_new(const struct profile *profile, const struct narrowing *narrowing);
void narrower_free(struct narrower *narrower);

/* Gives the sample a stack and a thread of narrower_profile, or returns false to drop it. */
bool narrower_take(struct narrower *narrower, struct sample *sample);
const struct profile *narrower_profile(const struct narrower *narrower);

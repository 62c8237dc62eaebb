/* The shares of functions in a growing profile, in which older samples count for less and less. */
#pragma once

#include "user/profile/narrowing.h"

struct recent_row {
	const char *function;
	const char *process;
	uint64_t pid;
	const struct tier *tier; /* in its heaviest stack; NULL for native and kernel code */
	enum module_kind kind;
	double self; /* in percent */
	double total;
};

struct recent_shares;

struct recent_shares *recent_shares_new(void);

/* From now on, rows are of what the narrowing keeps. With `callers`, which may be NULL, they are
 * the functions that match, their callers and their callees. Both must outlast the shares. */
void recent_shares_narrow(struct recent_shares *shares, const struct narrowing *narrowing,
			  struct pattern *callers);
void recent_shares_free(struct recent_shares *shares);

/*
 * Takes in the samples since the last call, which must have been of the same profile. Gives a
 * reference to rows that hold until the next call, whatever happens to the profile.
 */
GArray *recent_shares_update(struct recent_shares *shares, const struct profile *profile);

/* How much of a profile is whole and named, in all and for each process. */
#pragma once

#include "user/profile/flaws.h"

struct tally {
	uint64_t samples;
	uint64_t value;
	uint64_t truncated;
	uint64_t unnamed;
	uint64_t inexact;
	uint64_t merged;
};

struct process_summary {
	const struct thread *thread; /* one of the process's */
	struct tally tally;
};

struct summary {
	struct tally total;
	GArray *processes; /* the busiest first */
};

void tally_add(struct tally *tally, const struct sample *sample, struct flaws flaws);

struct summary summary_of(const struct profile *profile);
void summary_clear(struct summary *summary);

/* part as a percentage of whole, or 0. */
double percent(uint64_t part, uint64_t whole);

/* The share that is not bad, rounded down: 100.0% means all. */
double percent_good(uint64_t bad, uint64_t whole);

/* "N samples, N% whole, N% named, N lost", and whatever else went wrong. */
char *quality_line(const struct profile *profile);

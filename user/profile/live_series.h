/* Live bytes over time, by site, as each process's full collections found them. */
#pragma once

#include "user/profile/heap_sites.h"

#define PLOTTED_SITES 7
/* A process with more full collections than this has only some of them as points. */
#define MAX_SERIES_POINTS 240

struct live_point {
	uint64_t time;
	uint64_t bytes[PLOTTED_SITES + 1]; /* the last is of all other sites */
};

struct live_series {
	uint32_t sites[PLOTTED_SITES]; /* those that grow, then those that held the most for longest
					*/
	uint32_t site_count;
	GPtrArray
		*processes; /* for each, an array of live_point, from nothing at its first birth */
};

struct live_series live_series_of(const struct heap *heap, const struct heap_sites *sites);
void live_series_clear(struct live_series *series);

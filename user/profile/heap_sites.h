/* Sums a heap profile by site: a class, and the function and line that allocated it. */
#pragma once

#include "user/profile/profile.h"

/* The second half of a recording is cut into this many steps, to see whether a site grows. */
#define GROWTH_STEPS 4

/* A time that is known to be between these two, in nanoseconds. */
struct age_range {
	uint64_t least;
	uint64_t most;
};

struct site {
	const char *class;    /* empty if the runtime does not tell it */
	const char *function; /* empty for an empty stack */
	const char *file;
	uint64_t line;

	uint64_t allocated;
	uint64_t by_fate[FATE_UNKNOWN + 1]; /* bytes */
	uint64_t live_objects;
	uint64_t growth; /* bytes in the second half; 0 unless that is steady, and more than chance
			  */
	/* Half, and nine tenths, of the bytes that died were no older than this. */
	struct age_range median_life;
	struct age_range long_life;
	uint64_t usual_life; /* if all seem to live about equally long; else 0 */
	uint32_t live_stack; /* the stack with the most live bytes, from the function's frame */
};

struct heap_sites {
	GArray *sites;	     /* those that grow first, then by live bytes, then by all bytes */
	uint32_t *of_sample; /* indexes into that */
	bool tells_growth;
};

struct heap_sites heap_sites_of(const struct profile *profile);
void heap_sites_clear(struct heap_sites *sites);

/* Tells whether some process has full collections that are far enough apart. */
bool heap_tells_growth(const struct heap *heap);

uint64_t heap_sites_live_bytes(const struct heap_sites *sites);

static inline const struct site *heap_site(const struct heap_sites *sites, uint32_t number)
{
	return &g_array_index(sites->sites, struct site, number);
}

/* "byte[] in Cache.add [Cache.java:12]". It is safe to print. */
char *site_name(const struct site *site);

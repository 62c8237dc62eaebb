/*
 * Estimates how the unseen bytes divide among strata, which are the objects of one class and of
 * about one size.
 *
 * Hits have stacks, but a loop can keep step with the buffers, so that some objects are hit every
 * time and others never. Windows have no stacks, but each object has a known chance of being in
 * one. So the windows correct the weights of the hits, stratum by stratum.
 */
#pragma once

#include "resolve/base/base.h"

struct stratum {
	const char *class;
	unsigned int size_bits;
	uint64_t object_size; /* of the latest one */

	/* calibration_solve sets these two. */
	double factor;	  /* for the unseen bytes of its hits */
	double stackless; /* the bytes that its hits do not account for */

	/* The others are calibration.c's own. */
	double hit_bytes;
	double window_bytes;
	double window_squares;
	double window_products;
	double in_last_window;
	double estimate;
	double variance;
};

struct calibration {
	GPtrArray *strata;
	GHashTable *index;
	GStringChunk *classes;
	GPtrArray *in_last_window;
	double hit_bytes;
	double hit_squares;
	double window_bytes;
	double window_squares;
	double window_scales; /* weighted by their bytes */
	double found_bytes;
};

void calibration_init(struct calibration *calibration);
void calibration_clear(struct calibration *calibration);

struct stratum *calibration_stratum(struct calibration *calibration, const char *class,
				    uint64_t object_size);

void calibration_add_hit(struct calibration *calibration, struct stratum *stratum, double unseen);

/*
 * A window's objects come first. It stands for a gap of `bytes`, and each object in it for `scale`
 * times its own size.
 */
void calibration_add_object(struct calibration *calibration, struct stratum *stratum,
			    uint64_t size);
void calibration_end_window(struct calibration *calibration, double bytes, double scale);

/* The unseen bytes of all hits keep their sum. */
void calibration_solve(struct calibration *calibration);

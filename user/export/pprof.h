/* pprof, the format in which profiles are stored. */
#pragma once

#include "user/export/input_budget.h"
#include "user/profile/rendering.h"

#define PPROF_FORMAT_VERSION 1
#define MAX_GIVEN_LABELS 20

/* Compressed with gzip. */
render_function pprof_write;

/* A profile for a server: no private field, and no label but the state. */
struct pprof_part {
	const struct sample *samples;
	size_t count;
	uint64_t started_at;
	size_t max_size; /* unpacked; the last sample may go beyond it */
	size_t max_depth;
	uint32_t truncated; /* the location that marks a stack that was cut */
};

/* Gives the number of samples that it has taken. */
size_t pprof_write_part(const struct profile *profile, const struct pprof_part *part, GString *out);

/* Checks and counts the outermost fields that have arrived since the last call. */
bool pprof_scan(const uint8_t *bytes, size_t size, struct input_scan *scan, GError **error);

/* From unpacked bytes; see input_file_load. */
struct profile *pprof_read(const uint8_t *bytes, size_t size, struct input_budget *budget,
			   GError **error);

/* pprof, the format in which profiles are stored. */
#pragma once

#include "user/format/format.h"

extern const struct format pprof_format;
extern const struct format_reader pprof_reader;

#define PPROF_FORMAT_VERSION 1
#define MAX_GIVEN_LABELS 20

/* The output is compressed with gzip. */
render_function pprof_write;

struct pprof_heading {
	uint64_t started_at;
	uint64_t duration;
};

/* Finds these in the first bytes of an unpacked file. jitprof puts them there; others may not. */
bool pprof_read_heading(const uint8_t *bytes, size_t size, struct pprof_heading *heading);

/* A profile for a server: no private field, and no label but the state. */
struct pprof_part {
	const struct sample *samples;
	size_t count;
	uint64_t started_at;
	size_t max_size;    /* unpacked; the last sample may go beyond it */
	size_t max_depth;   /* or 0 */
	uint32_t truncated; /* the location that marks a stack that was cut */
};

/* Gives the number of samples that it has taken. */
size_t pprof_write_part(const struct profile *profile, const struct pprof_part *part, GString *out);

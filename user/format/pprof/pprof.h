/* pprof, the format in which profiles are stored. */
#pragma once

#include "user/format/input_budget.h"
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

/* Whether a file that starts so is in one of the formats that came before the protocol buffer. */
bool pprof_is_legacy(const uint8_t *bytes, size_t size);

/* Which of a file's sample types to read. */
struct value_choice {
	const char *wanted; /* or NULL for the one that pprof would show */
	bool is_required;   /* or a file without it is read as if none were wanted */

	/* Of the last pprof file that was read. */
	char *types;	 /* their names, as a list for a message; the caller frees it */
	bool has_others; /* besides the chosen one and a count of samples */
};

/* From unpacked bytes; see input_file_load. */
struct profile *pprof_read(const uint8_t *bytes, size_t size, struct input_budget *budget,
			   struct value_choice *choice, GError **error);

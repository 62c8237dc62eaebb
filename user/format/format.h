/*
 * A format is a way to write a profile, and perhaps to read one. To add one, make a folder here
 * that defines a struct format, and add a row to the table in registry.c.
 *
 * Writing goes like this:
 * 1. The user chooses a format with -f, or with the extension of an -o file. An option that none of
 *    the chosen formats `uses` is refused.
 * 2. A recording collects what the chosen formats say that they `need`.
 * 3. For a profile from files, which may be hostile, `check_size` can refuse too large an output.
 * 4. `write` or `write_diff` appends the whole output to a string, and the caller saves it.
 *
 * Reading goes like this:
 * 1. The file is unpacked if it is gzipped, and each reader is asked whether it `recognises` it.
 * 2. `scan` sees the bytes as they arrive, so that a bad or endless file is refused early.
 * 3. `read` makes a new profile of the whole file, and charges its work to the budget.
 */
#pragma once

#include "user/format/input_budget.h"
#include "user/profile/pattern.h"
#include "user/profile/profile.h"

/* A file that names no sample type is read as having this one. */
#define UNTYPED_SAMPLES "samples"

struct render_options {
	unsigned int split;
	size_t max_rows;	      /* of a table; 0 for all */
	unsigned int depth;	      /* of the tiers view's trees */
	struct pattern *function;     /* which to disassemble, or NULL */
	const GPtrArray *labels;      /* for each pprof sample: keys and values in turn, or NULL */
	const struct profile *before; /* what a diff compares with */
	struct pattern *callers;      /* whose callers and callees to show, or NULL */
	bool is_own_only;	      /* the profile has been narrowed to its own frames */
	const char *narrowing_note;   /* a line on how much of the whole it is, or NULL */
	const struct profile *heap;   /* the heap profile that the plain one was made of, or NULL */
};

typedef void render_function(const struct profile *profile, const struct render_options *options,
			     GString *out);

/* This says which of a file's sample types to read, and gets the list of those that it has. */
struct value_choice {
	const char *wanted; /* or NULL for the one that pprof would show */
	bool is_required;   /* or a file without it is read as if none were wanted */
	char *types;	 /* those of the last file, as a list for a message; the caller frees it */
	bool has_others; /* besides the chosen one and a count of samples */
};

struct format_reader {
	const char *elements; /* what `scan` counts, for a message */
	/* One reader leaves this NULL, and gets the files that no other recognises. */
	bool (*recognises)(const uint8_t *bytes, size_t size);
	/* This may be NULL. It refuses a variant of the format that cannot be read. */
	bool (*check_start)(const uint8_t *bytes, size_t size, GError **error);
	bool (*scan)(const uint8_t *bytes, size_t size, struct input_scan *scan, GError **error);
	struct profile *(*read)(const uint8_t *bytes, size_t size, struct input_budget *budget,
				struct value_choice *choice, GError **error);
};

enum format_need {
	FORMAT_NEEDS_CODE = 1 << 0, /* the machine code of hot functions */
	FORMAT_NEEDS_HEAP = 1 << 1,
	FORMAT_NEEDS_RETAINERS = 1 << 2,
};

enum format_use {
	FORMAT_USES_SPLIT = 1 << 0,
	FORMAT_USES_OWNERS_IN_DIFF = 1 << 1, /* --split pid, thread and state */
	FORMAT_USES_DEPTH = 1 << 2,
	FORMAT_USES_FUNCTION = 1 << 3,
	FORMAT_USES_CALLERS = 1 << 4,
};

struct format {
	const char *name;
	const char *extensions[3]; /* ends with NULL */
	unsigned int needs;
	unsigned int uses;
	unsigned int implied_split; /* what its call tree keeps apart without --split */
	bool is_binary;
	bool takes_whole_heap;	/* any other gets a plain profile of one of the heap's values */
	bool omits_unit;	/* so the command tells the user what the numbers are */
	render_function *write; /* NULL for a format that is only read */

	/* Any of the rest may be NULL. */
	render_function *write_diff;
	bool (*check_size)(const struct profile *profile, unsigned int split, GError **error);
	const struct format_reader *reader;
};

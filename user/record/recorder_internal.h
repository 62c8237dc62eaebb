/* What the parts of a recorder share. Private to this folder. */
#pragma once

#include "user/process/process_table.h"
#include "user/record/last_stacks.h"
#include "user/record/target.h"

struct recorder {
	struct record_options options;
	struct capture *capture;
	struct process_table *processes;
	GHashTable *targets; /* a set */
	struct unwinder *unwinder;
	struct last_stacks last_stacks;
	struct debug_names *debug_names;
	struct symbolizer *symbolizer;
	struct live_table *given_table;
	struct diagnostics *diagnostics;
	struct hints *hints;
	uint64_t started_at; /* of the current profile */
	uint64_t taken_until;
	uint64_t swept_at;
	uint64_t sample_count;
	uint64_t left_out;     /* samples of processes that turned out not to be JIT processes */
	uint64_t unclassified; /* those of them whose process was gone before it was looked at */
	struct capture_totals earlier; /* what is in the profiles before the current one */

	/* With -e wall. */
	uint64_t unrepeated; /* repeats whose threads' samples were no longer held */
	uint64_t cleaned_in_pass;
	uint64_t cleaned_at;

	/* With -e alloc. */
	uint64_t hooked_count;
	char *refusal; /* why a process could not be, or NULL */
};

static inline enum sampling_mode recorder_mode(const struct recorder *recorder)
{
	return recorder->options.capture.event->mode;
}

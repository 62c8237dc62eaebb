/* What the parts of a recorder share. Event sources see it too. */
#pragma once

#include "user/process/process_table.h"
#include "user/record/target.h"

struct recorder {
	struct record_options options;
	struct capture *capture;
	struct process_table *processes;
	GHashTable *targets; /* by process */
	void *source;	     /* the event source's state */
	struct unwinder *unwinder;
	struct debug_names *debug_names;
	struct source_mapper *source_mapper;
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
};

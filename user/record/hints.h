/* Tells the user what would cure the leading cause of a process's flawed samples. */
#pragma once

#include "user/record/diagnostics.h"
#include "user/record/options.h"
#include "user/runtime/runtime_set.h"
#include "user/symbolize/pending_stacks.h"

struct hint_subject {
	const char *name;
	const struct process *process;
	const struct runtime_set *runtimes;
	const struct flaw_counts *counts;
};

struct hints;

struct hints *hints_new(struct diagnostics *notes, const struct record_options *options);
void hints_free(struct hints *hints);

/* A process with too few samples to judge by is pooled with others of its name and cause. */
void hints_add(struct hints *hints, const struct hint_subject *subject);

/* Gives a hint for each pool that matters in a profile of this many samples, and empties all. */
void hints_flush(struct hints *hints, uint64_t all_samples);

/*
 * Counts one process's samples. A sample whose JIT frames a table may still name, or rename,
 * waits here with its moment; its stack is in the tree already, with placeholders for those frames.
 */
#pragma once

#include "user/profile/interpreters.h"
#include "user/profile/summary.h"
#include "user/symbolize/symbolizer.h"

struct unwound_sample {
	struct moment moment;
	const GArray *frames;  /* the leaf first */
	enum cause truncation; /* CAUSE_NONE if it is whole */
	bool is_degraded;
	bool is_named_from_memory;
	const uint64_t *kernel_frames;
	size_t kernel_depth;
	bool is_kernel_stack_cut;
	uint32_t thread;
	uint64_t count;
	uint64_t value;
};

/* One whose stack is in the tree, but that has not been counted. */
struct pending_sample {
	struct moment moment;
	uint64_t time; /* that of the moment, or of a repeat */
	struct sample sample;
	bool is_repeat; /* its thread has not run since it was last counted */
	bool has_placeholders;
	enum cause truncation;
	bool is_degraded;
	bool is_named_from_memory;
	bool is_unnamed;
	bool is_ambiguous;
};

struct flaw_counts {
	struct tally tally;
	uint64_t degraded;
	uint64_t by_cause[CAUSE_COUNT];
	uint64_t by_interpreter[INTERPRETER_COUNT]; /* of UNNAMED_INTERPRETED */
};

struct pending_stacks {
	struct process *process;
	GArray *waiting;
	GHashTable *held;	  /* see pending_stacks_hold */
	GHashTable *placeholders; /* by location */
	uint64_t owners[2];	  /* of the placeholders for frames with a name and without */
	uint64_t settled_at;
	struct moment latest;
	struct moment horizon;
	struct flaw_counts counted;
};

void pending_stacks_init(struct pending_stacks *queue, struct process *process);
void pending_stacks_clear(struct pending_stacks *queue);

struct pending_sample pending_stacks_prepare(struct pending_stacks *queue,
					     struct symbolizer *symbolizer,
					     const struct unwound_sample *unwound);
void pending_stacks_add(struct pending_stacks *queue, struct symbolizer *symbolizer,
			const struct pending_sample *sample);

/* For a sample without placeholders that the source adds to the profile itself. */
void pending_stacks_count_flaws(struct pending_stacks *queue, struct symbolizer *symbolizer,
				const struct pending_sample *pending);

/* Keeps a sample to be added later, or again. Its names are brought up to date with the others'. */
void pending_stacks_hold(struct pending_stacks *queue, uint64_t key,
			 const struct pending_sample *sample);
struct pending_sample *pending_stacks_held(const struct pending_stacks *queue, uint64_t key);

/* Counts the samples that the tables have caught up with, and lets the tables forget the past. */
void pending_stacks_settle(struct pending_stacks *queue, struct symbolizer *symbolizer);

/* Counts all that is waiting, with the names that are to be had now. */
void pending_stacks_flush(struct pending_stacks *queue, struct symbolizer *symbolizer);

/* Halves the profile. `queues` must have every queue that adds to it. */
void pending_stacks_shrink(const GPtrArray *queues, struct symbolizer *symbolizer);

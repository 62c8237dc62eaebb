/*
 * Counts one process's samples. A sample whose JIT frames a table may still name, or rename,
 * waits here with its moment; its stack is in the tree already, with placeholders for those frames.
 */
#pragma once

#include "user/profile/interpreters.h"
#include "user/profile/summary.h"
#include "user/record/builder.h"

struct unwound_sample {
	struct moment moment;
	const GArray *frames; /* the leaf first */
	GArray *stacks; /* or NULL: ids of the stacks that the frames go on top of; gets theirs */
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
	uint64_t time; /* where it goes in the timeline */
	struct sample sample;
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

struct sample_queue {
	struct process *process;
	GArray *waiting;
	GHashTable *held;	  /* see sample_queue_hold */
	GHashTable *placeholders; /* by location */
	uint64_t owners[2];	  /* of the placeholders for frames with a name and without */
	uint64_t settled_at;
	struct moment latest;
	struct moment horizon;
	struct flaw_counts counted;
};

void sample_queue_init(struct sample_queue *queue, struct process *process);
void sample_queue_clear(struct sample_queue *queue);

struct pending_sample sample_queue_prepare(struct sample_queue *queue, struct builder *builder,
					   const struct unwound_sample *unwound);
void sample_queue_add(struct sample_queue *queue, struct builder *builder,
		      const struct pending_sample *sample);

/* Keeps a sample to be added later, or again. Its names are brought up to date with the others'. */
void sample_queue_hold(struct sample_queue *queue, uint64_t key,
		       const struct pending_sample *sample);
struct pending_sample *sample_queue_held(const struct sample_queue *queue, uint64_t key);

/* Counts the samples that the tables have caught up with, and lets the tables forget the past. */
void sample_queue_settle(struct sample_queue *queue, struct builder *builder);

/* Counts all that is waiting, with the names that are to be had now. */
void sample_queue_flush(struct sample_queue *queue, struct builder *builder);

/*
 * Counts one process's samples. A sample whose JIT frames a table may still name, or rename,
 * waits here with its moment; its stack is in the tree already, with placeholders for those frames.
 */
#pragma once

#include "user/profile/summary.h"
#include "user/record/builder.h"

struct unwound_sample {
	struct moment moment;
	const GArray *frames; /* the leaf first */
	bool is_whole;
	const uint64_t *kernel_frames;
	size_t kernel_depth;
	uint32_t thread;
	uint64_t value;
};

struct sample_queue {
	struct process *process;
	GArray *waiting;
	GHashTable *placeholders; /* by location */
	uint64_t owners[2];	  /* of the placeholders for frames with a name and without */
	uint64_t settled_at;
	struct moment latest;
	struct moment horizon;
	struct tally tally; /* of what has been counted */
};

void sample_queue_init(struct sample_queue *queue, struct process *process);
void sample_queue_clear(struct sample_queue *queue);

void sample_queue_add(struct sample_queue *queue, struct builder *builder,
		      const struct unwound_sample *unwound);

/* Counts the samples that the tables have caught up with, and lets the tables forget the past. */
void sample_queue_settle(struct sample_queue *queue, struct builder *builder);

/* Counts all that is waiting, with the names that are to be had now. */
void sample_queue_flush(struct sample_queue *queue, struct builder *builder);

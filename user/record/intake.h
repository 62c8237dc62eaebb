/* Turns batches from the kernel into counted samples. Private to this folder. */
#pragma once

#include "user/process/process_table.h"
#include "user/record/observer.h"

struct recorder {
	struct record_options options;
	struct capture *capture;
	struct process_table *processes;
	GHashTable *observers; /* a set */
	struct unwinder *unwinder;
	struct refiner *refiner;
	struct builder *builder;
	struct live_table *given_table;
	struct notes *notes;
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

/* Frees the batch. */
void intake_batch(struct recorder *recorder, struct capture_batch *batch);

struct observer *intake_observer(struct recorder *recorder, struct process *process);

/* Counts all samples that are waiting, with the names that are to be had now. */
void intake_flush(struct recorder *recorder);

/* The same, and holds none over: the profile is about to be handed on. */
void intake_end_profile(struct recorder *recorder);

/* Its context is the recorder. */
retire_function intake_retire;

/*
 * An event source decides what makes a sample, and what the sample weighs. Each is a folder in
 * user/source, and has a row in user/source/events.c. One with a BPF program of its own has that in
 * bpf/source, and includes it in bpf/sampler.bpf.c.
 *
 * A recording calls a source in this order:
 *
 * 1. plan says which perf event and which BPF program it needs, before anything is loaded.
 * 2. open makes its state, and check_targets may refuse the processes that were asked for.
 * 3. While sampling goes on, target_synced comes once in each batch that has a record of that
 *    process. A sample is unwound, passed through edit_frames, named, and given to take_sample.
 *    Its own records go to take_record. target_reset voids what was known of a process.
 * 4. At the end of a profile, end_profile comes first. Then, as at the end of a process, give_up
 *    has it count what it still holds. report corrects the totals and adds its hints. An agent
 *    goes back to step 3.
 * 5. check_result may refuse a profile that would mislead, and close frees the state.
 *
 * All but plan and new_profile is optional.
 */
#pragma once

#include "user/record/recorder_internal.h"

struct source {
	uint32_t default_frequency; /* 0 for that of the command */
	bool has_states;	    /* its samples have a thread's state */
	bool has_no_instructions;   /* its leaf is not where the time went */
	bool enters_targets;	    /* so it is for one recording, of targets that were named */
	/* Why a recording has no sample, or NULL if the target was simply idle. */
	const char *(*why_empty)(const struct record_options *options);

	void (*plan)(const struct record_options *options, struct capture_plan *plan);
	struct profile *(*new_profile)(const struct record_options *options);
	/* It may fill in the poller. */
	void *(*open)(struct recorder *recorder, struct poller *poller);
	bool (*check_targets)(void *state, GError **error);

	void (*target_synced)(void *state, struct target *target);
	void (*target_reset)(void *state, struct target *target, bool has_gone);
	const char *(*state_of)(struct bytes section);
	void (*edit_frames)(GArray *frames);
	/* By default the sample is counted as it is. */
	void (*take_sample)(void *state, struct target *target, const struct record *record,
			    struct bytes section, struct pending_sample *sample);
	/* The target is NULL for a record of the poller's. */
	void (*take_record)(void *state, struct target *target, const struct record *record,
			    struct bytes section);

	/* This comes once when a recording ends, while the targets may still run. */
	void (*stop)(void *state);
	/* A live view is about to look at the profile, so what can be counted now should be. */
	void (*flush)(void *state);
	void (*give_up)(void *state, struct target *target);
	void (*end_profile)(void *state);
	void (*report)(void *state, struct capture_totals *totals);
	bool (*check_result)(void *state, GError **error);
	void (*close)(void *state);
};

/* What -e can name. */
struct event {
	const char *name;
	const struct source *source;
	uint32_t perf_type;
	uint64_t perf_config;
};

static inline const struct source *recorder_source(const struct recorder *recorder)
{
	return recorder->options.event->source;
}

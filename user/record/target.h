/* What a recording keeps for each process that it has had a sample from. */
#pragma once

#include "user/record/hints.h"
#include "user/record/options.h"
#include "user/runtime/runtime_set.h"
#include "user/service/service.h"
#include "user/symbolize/pending_stacks.h"

struct target {
	uint64_t id;
	struct process *process;
	struct runtime_set runtimes;
	bool has_asked_for_table;
	const char *table_runtime; /* as the names in its tables suggest */
	struct pending_stacks samples;
	char name[TASK_NAME_SIZE];
	struct service service;
	bool is_included;
	uint64_t prepared_for; /* the time of a batch */

	/* Of passing failures. The longer they go on, the rarer the retries. */
	uint64_t failing_since;
	uint64_t failed_at;
	uint64_t retry_at; /* or 0 */

	/* What the BPF program has been told. */
	struct process_key key;
	struct process_settings settings;
	bool is_configured;
};

struct target *target_new(struct process *process);
void target_free(struct target *target, struct capture *capture);

/* Does the slow part of target_sync before there is a sample, so that the first is probed too. */
void target_detect(struct target *target, struct capture *capture);

/* Brings the process's mappings, runtime and tables up to date, and tells the BPF program. */
void target_sync(struct target *target, struct capture *capture, const struct record *record,
		 const struct record_options *options);

/* A passing failure may have spoilt anything that was learnt, so the retry learns all anew. */
void target_check_failures(struct target *target, uint64_t failures_before);
void target_retry(struct target *target, struct capture *capture);

/* Has the process sampled again if it was being ignored, so that it is classified again. */
void target_unignore(struct target *target, struct capture *capture);

static inline bool record_may_be_in_exec(const struct record *record)
{
	return (record->flags & (RECORD_NO_USER_STACK | RECORD_KERNEL_THREAD)) ==
	       RECORD_NO_USER_STACK;
}

/* Call this before either of the next two. */
void target_update_service(struct target *target, const struct record_options *options,
			   uint64_t time, bool is_in_exec);

/* Gives the thread the labels of its process, and adds it to the profile. */
uint32_t target_add_thread(const struct target *target, struct symbolizer *symbolizer,
			   struct thread thread);

uint32_t target_thread(struct target *target, struct symbolizer *symbolizer,
		       const struct record *record, const struct snapshot *snapshot,
		       const GArray *frames, const char *state);

/* Adds the process's warnings, and a hint if its profile is poor. */
void target_report(struct target *target, struct diagnostics *notes, struct hints *hints);

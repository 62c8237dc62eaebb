/* Joins capture, unwinding and naming into a profile. */
#pragma once

#include "resolve/debug/debug_files.h"
#include "user/capture/capture.h"
#include "user/profile/profile.h"

struct record_options {
	struct capture_options capture;
	const GArray *pids;	 /* with SCOPE_PROCESSES: these and their descendants */
	bool awaits_exec;	 /* they are sampled from their next exec on */
	bool takes_native;	 /* and not only JIT processes */
	bool asks_for_tables;	 /* of runtimes that can start one while they run */
	bool asks_for_precision; /* of runtimes that can record what they inline everywhere */
	bool asks_debuginfod;
	enum dwarf_use dwarf;
	bool keeps_code;
	const char *table; /* another JIT table, or NULL */
};

struct recorder;

/* Sampling has started when it returns. */
struct recorder *recorder_start(const struct record_options *options, GError **error);

/* Readable while there is something for recorder_work to do. */
int recorder_fd(const struct recorder *recorder);
void recorder_work(struct recorder *recorder);

uint64_t recorder_sample_count(const struct recorder *recorder);

/* The profile so far. Samples that were waiting for a table get the names that there are now. */
const struct profile *recorder_peek(struct recorder *recorder);

/* Hands over the profile so far, and starts the next where it ends. *notes gets the new notes. */
struct profile *recorder_rotate(struct recorder *recorder, GStrv *notes);

void recorder_stop(struct recorder *recorder);

/* True once the debug files have given all that they have for the profile. */
bool recorder_await_debug_files(struct recorder *recorder, uint64_t max_wait);

/* Fails if what has been recorded would mislead, and should not be shown. */
bool recorder_check(const struct recorder *recorder, GError **error);

/* Frees a stopped recorder. *notes gets the warnings and hints. */
struct profile *recorder_finish(struct recorder *recorder, GStrv *notes);

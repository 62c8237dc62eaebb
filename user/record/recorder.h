/* Joins capture, unwinding and naming into a profile. */
#pragma once

#include "user/profile/profile.h"
#include "user/record/options.h"

struct recorder;

/* Whether the BPF programs load, and the perf events open. */
bool recorder_can_start(const struct record_options *options, GError **error);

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

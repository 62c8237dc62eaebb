/* Turns batches from the kernel into counted samples. */
#pragma once

#include "user/record/source.h"

/* Frees the batch. */
void pipeline_batch(struct recorder *recorder, struct capture_batch *batch);

struct target *pipeline_target(struct recorder *recorder, struct process *process);

/* NULL if the process that had the pid at that time has had no record. */
struct target *pipeline_find_target(struct recorder *recorder, uint32_t pid, uint64_t time);

/* Counts all samples that are waiting, with the names that are to be had now. */
void pipeline_flush(struct recorder *recorder);

/* The same, and holds none over: the profile is about to be handed on. */
void pipeline_end_profile(struct recorder *recorder);

/* Its context is the recorder. */
retire_function pipeline_retire;

/* Empties the caches that point to unwind rules and to what runtimes have read. */
void pipeline_forget_unwinding(struct recorder *recorder);

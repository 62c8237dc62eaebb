/* Turns batches from the kernel into counted samples. Private to this folder. */
#pragma once

#include "user/record/recorder_internal.h"

/* Frees the batch. */
void pipeline_batch(struct recorder *recorder, struct capture_batch *batch);

struct target *pipeline_target(struct recorder *recorder, struct process *process);

/* Counts all samples that are waiting, with the names that are to be had now. */
void pipeline_flush(struct recorder *recorder);

/* The same, and holds none over: the profile is about to be handed on. */
void pipeline_end_profile(struct recorder *recorder);

/* Its context is the recorder. */
retire_function pipeline_retire;

/* Empties the caches that point to unwind rules and to what runtimes have read. */
void pipeline_forget_unwinding(struct recorder *recorder);

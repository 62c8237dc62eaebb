/* Tells what an earlier process with the same pid, or an earlier image, left in a perf map. */
#pragma once

#include "user/process/process.h"

/* Whether all of the file's contents were left behind. */
bool is_left_over(struct process *process, int fd);

/* Some runtimes append to the map that they find, and then its time no longer gives it away. */
GHashTable *seen_maps_new(void);
void remember_map(struct process *process, int fd);

/* How much of the file is remembered from before the process. */
uint64_t left_over_length(struct process *process, int fd);

/* Whether the file is older than the process, which may be appending. */
bool may_start_with_old_lines(struct process *process, int fd);

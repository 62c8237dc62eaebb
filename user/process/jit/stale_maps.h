/* Tells what an earlier process with the same pid, or an earlier image, left in a perf map. */
#pragma once

#include "user/process/process.h"

/* Tells whether all of the file's contents were left behind. */
bool is_left_over(struct process *process, int fd);

/*
 * Some runtimes append to the map that they find. For a map that is not left over, this gives how
 * much of it may be: all before the first line that only this process can have written.
 */
uint64_t doubtful_length(struct process *process, int fd);

/* A later process with the same pid may find the map, and these lines are then not its own. */
void remember_length(struct process *process, int fd);
uint64_t remembered_length(const struct process *process, int fd);

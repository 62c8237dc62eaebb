/* Finds a process's perf map and jitdumps, and decides whether to believe them. */
#pragma once

#include "user/process/process.h"

/* The paths at which the process's perf map may be, from inside its root. */
GStrv perf_map_paths(struct process *process);

/* A descriptor, or -1. A file that is there but refused leaves a warning. */
int open_perf_map(struct process *process, const char *path);

/* A descriptor if the mapping is of a jitdump, as its writers keep one; else -1. */
int open_mapped_jitdump(struct process *process, struct mapping *mapping);

/* Whether all of the file's contents were left behind by an earlier process or image. */
bool is_left_over(struct process *process, int fd);

/* Some runtimes append to the map that they find, and then its time no longer gives it away. */
GHashTable *seen_maps_new(void);
void remember_map(struct process *process, int fd);

/* How much of the file is remembered from before the process. */
uint64_t left_over_length(struct process *process, int fd);

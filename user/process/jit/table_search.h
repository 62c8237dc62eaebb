/* Finds a process's perf map and jitdumps, and checks who owns them. */
#pragma once

#include "user/process/process.h"

/* Where the process's perf map may be, from inside its root. NULL after a passing failure. */
GStrv perf_map_paths(struct process *process);

/* A descriptor, or -1. A file that is there but refused leaves a warning. */
int open_perf_map(struct process *process, const char *path);

/* A descriptor if the mapping is of a jitdump, as its writers keep one; else -1. */
int open_mapped_jitdump(struct process *process, struct mapping *mapping);

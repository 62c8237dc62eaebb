/* Finds a process's perf map and jitdumps, and checks who owns them. */
#pragma once

#include "user/process/process.h"

/* Lists where the perf map may be inside the process's root. A passing failure gives NULL. */
GStrv perf_map_paths(struct process *process);

/* Returns a descriptor, or -1. A file that is there but refused leaves a warning. */
int open_perf_map(struct process *process, const char *path);

/* A jitdump's writer keeps it mapped. This opens such a mapping's file, or returns -1. */
int open_mapped_jitdump(struct process *process, struct mapping *mapping);

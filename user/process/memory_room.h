/* How much more memory a process can take before the host or its cgroup runs out. */
#pragma once

#include "user/process/process.h"

/* The result is in bytes, and 0 if it cannot be told. */
uint64_t process_memory_room(struct process *process);

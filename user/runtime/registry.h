/* Every runtime that jitprof knows. */
#pragma once

#include "user/runtime/runtime.h"

/* Returns NULL after the last. Of several in one process, the earliest is the main one. */
const struct runtime *runtime_at(size_t index);
size_t runtime_index(const struct runtime *runtime);

/* Returns the runtime that an ELF file holds, or NULL. */
const struct runtime *runtime_recognise(const struct mapped_file *file);

/* Lists the variables that move a runtime's perf map to another directory. NULL ends the list. */
const char *const *runtime_directory_variables(void);

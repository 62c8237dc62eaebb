/* Names the threads of Node's workers, which all have one name in the kernel. */
#pragma once

#include "user/unwind/frame.h"

/* The result is for the other functions, and for g_hash_table_unref. */
GHashTable *workers_new(void);

/* Looks at a thread's first whole stack, whose frames start with the leaf. */
void workers_examine(GHashTable *workers, const struct snapshot *snapshot, const GArray *frames);

/* Returns NULL unless the thread is known to be a worker. */
const char *workers_name(GHashTable *workers, const struct snapshot *snapshot);

/* Leads a read plan to what pthread_getspecific gives. The folder of each processor defines this.
 */
#pragma once

#include "user/process/process.h"

/* How the C library keeps a thread's values for the first pthread keys. */
struct pthread_keys {
	int32_t self;	/* pthread_self() is the thread pointer plus this */
	int32_t values; /* the pointer to them is at the thread pointer plus this */
	int32_t stride;
	int32_t value; /* within an entry */
	int32_t count;
};

/* Returns false while it is not known, as before the C library is mapped, so ask again later. */
bool pthread_keys_find(struct process *process, struct pthread_keys *keys);

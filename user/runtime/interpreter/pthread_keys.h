/* Leads a read plan to what pthread_getspecific gives. The folder of each processor defines these.
 */
#pragma once

#include "resolve/base/base.h"

/* How the C library keeps a thread's values for the first pthread keys. */
struct pthread_keys {
	int32_t self;	/* pthread_self() is the thread pointer plus this */
	int32_t values; /* the pointer to them is at the thread pointer plus this */
	int32_t stride;
	int32_t value; /* within an entry */
	int32_t count;
};

extern const struct pthread_keys glibc_pthread_keys;
extern const struct pthread_keys musl_pthread_keys;

/* What this kernel's BPF can do. Distributions add to old kernels, so a version does not tell. */
#pragma once

#include "resolve/base/base.h"

#define LOCKED_MEMORY_TEXT                                                                         \
	"cannot lock memory for BPF maps; raise ulimit -l, or run with sudo or CAP_SYS_RESOURCE"

/* What jitprof uses if it is there. */
struct kernel_features {
	bool has_task_helpers;
	bool has_snprintf;
	bool allocates_in_samplers; /* a hash map need not be filled in advance */
};

/* What a program cannot do without. */
struct kernel_need {
	const char *function; /* of the kernel's; NULL at the end of a list */
	const char *feature;
	const char *since; /* the first mainline Linux that has all that the program needs */
};

/* First allows BPF what memory it can: before Linux 5.11, that counts as locked. */
struct kernel_features probe_kernel_features(void);

/* Fails with the reason why the programs did not load. `needs` are the event's own, or NULL. */
bool explain_load_failure(int number, const char *event, const struct kernel_need *needs,
			  GError **error);

/*
 * Decides whose self weight a sample is, in the table of own functions. A managed function gets the
 * engine's and the kernel's work for it, as in its runtime's own profiler. A native one does not,
 * as in perf and pprof. Any function gets its waits.
 */
#pragma once

#include "user/profile/call_tree.h"

struct charging {
	struct node_weights charged; /* without the threads that never ran */
	struct node_weights plain;   /* the same samples, each at its leaf */
	uint64_t moved;		     /* the weight that is not at its leaf in `charged` */
	GArray *idle;		     /* of idle_thread */
};

struct idle_thread {
	const struct thread *thread;
	uint32_t node; /* to which its wait is charged */
};

/* The tree must have SPLIT_OWN. */
struct charging charging_of(const struct profile *profile, const struct call_tree *tree);
void charging_clear(struct charging *charging);

/* For one side of a tree of only own frames. The caller frees the result's `self`. */
struct node_weights waits_charged_to_callers(const struct profile *profile,
					     const struct call_tree *tree,
					     const struct node_weights *side);

/* Own functions are in that table, and so are the markers that may stand for some. */
bool is_among_own(const struct call_label *label);

/* Finds the sampled objects in a heap snapshot, and notes what keeps them alive. */
#pragma once

#include "user/profile/profile.h"
#include "user/runtime/v8/inspector/snapshot.h"

struct survivor {
	uint64_t size;	 /* of its allocation, which optimised code can share among a few objects */
	uint32_t sample; /* in the profile */
	uint64_t bytes;	 /* that it stands for */
	uint64_t objects;
};

/*
 * `survivors` gets sorted. `sampled_count` is how many objects V8's sampler held during the
 * snapshot, which includes those whose birth was not recorded.
 */
void survivors_add_retainers(struct profile *profile, const struct heap_graph *graph,
			     GArray *survivors, size_t sampled_count);

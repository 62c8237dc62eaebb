/* One call of a function that a runtime allocates with. */
#pragma once

#include "bpf/abi/alloc.h"
#include "bpf/core/target_memory.bpf.h"

struct allocation_hit {
	enum uprobe_kind kind;
	struct arguments arguments;
	/* The runtime fills in the rest. */
	__u64 bytes; /* that the object stands for; 0 if there is nothing to sample */
	__u64 object_size;
	__u64 allocator;   /* 0 unless the class comes later */
	__u64 *sampled_at; /* with an allocator: gets the time of the sample, if one is sent */
};

/* One call of a function that a runtime allocates with. */
#pragma once

#include "bpf/abi/alloc.h"
#include "bpf/core/target_memory.bpf.h"

struct allocation_hit {
	enum uprobe_kind kind;
	struct arguments arguments;
	/* The runtime fills in the rest. */
	__u64 size;   /* 0 if there is nothing to sample */
	__u64 unseen; /* the bytes that the object stands for, apart from its own */
	__u64 missed;
	struct range gap;  /* empty unless it can still be read */
	__u64 allocator;   /* 0 unless the class comes later */
	__u64 *sampled_at; /* with an allocator: gets the time of the sample, if one is sent */
};

/* The gaps that no hit stands for yet. */
struct unseen {
	__u64 bytes;
	__u64 largest_gap;
};

static __always_inline void add_gap(struct unseen *unseen, __u64 size)
{
	unseen->bytes += size;
	if (size > unseen->largest_gap)
		unseen->largest_gap = size;
}

/*
 * The larger an object, the likelier it is the one that did not fit, so it can stand for what did.
 * But one that is larger than the gaps cannot be like anything in them, and leaves them to the
 * next.
 */
static __always_inline __u64 claim_gaps(struct unseen *unseen, __u64 object_size)
{
	__u64 bytes = unseen->bytes;

	if (object_size > unseen->largest_gap)
		return 0;
	*unseen = (struct unseen){ 0 };
	return bytes;
}

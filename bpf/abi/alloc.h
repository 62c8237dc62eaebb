/* What the allocation source's two halves agree on. */
#pragma once

#include <linux/types.h>

#define UPROBE_KIND_BITS 8 /* of a uprobe's cookie; the process's exec_id is above them */

/* A function of a runtime's that tells of allocations, by what its arguments are. */
enum uprobe_kind {
	UPROBE_NEW_TLAB,      /* class, object, the buffer's size, the object's size */
	UPROBE_OUTSIDE_TLAB,  /* class, object, size */
	UPROBE_V8_REFILL,     /* allocator, size, alignment, origin */
	UPROBE_V8_OLD_REFILL, /* allocator, size, origin */
	UPROBE_V8_LARGE_PAGE, /* this, space, size */
	UPROBE_V8_COLLECTION,
};

/*
 * The source's section. The class follows it, in the runtime's own form. Where the object does not
 * exist yet, the sample has an allocator, and its class comes later, in a RECORD_SOURCE.
 */
struct allocation {
	__u64 object_size;
	__u64 allocator;       /* with the thread, it has at most one sample that awaits a class */
	__u64 sampled_at;      /* the time of that sample */
	__u64 is_too_frequent; /* the uprobes are slowing the thread down */
};

/* The source_state. */
struct allocation_status {
	__u32 shares_stack;	       /* between threads, so that the uprobes have done nothing */
	__u32 pid_with_unfound_buffer; /* of a V8 allocator's; the latest, or 0 */
};

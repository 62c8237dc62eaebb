/*
 * What the allocation source's two halves agree on.
 *
 * A hit is a call of a function that a runtime allocates with. A gap is the memory that a thread
 * has filled between two hits, and its bytes are unseen: no stack was taken when they were made.
 */
#pragma once

#include <linux/types.h>

#define MAX_WINDOW_SIZE 32768
#define MAX_HEADER_SIZE 24 /* of an object, up to the end of an array's length */

/* A function of a runtime's that tells of allocations, by what its arguments are. */
enum uprobe_kind {
	UPROBE_NEW_TLAB,	/* class, object, the buffer's size, the object's size, thread */
	UPROBE_OUTSIDE_TLAB,	/* class, object, size, thread */
	UPROBE_V8_REFILL,	/* allocator, size, alignment, origin */
	UPROBE_V8_YOUNG_REFILL, /* the same, but only for the young generation */
	UPROBE_V8_OLD_REFILL,	/* allocator, size, origin */
	UPROBE_V8_LARGE_PAGE,	/* this, space, size */
	UPROBE_V8_COLLECTION,
};

union uprobe_cookie {
	struct {
		__u16 kind;
		__u16 pauses; /* how often the process's uprobes have been taken out */
		__u32 exec_id;
	};
	__u64 bits;
};

/*
 * A sample's section, which the class follows in the runtime's own form. The record's weight
 * stands for `size` and `unseen` together.
 */
struct allocation {
	__u64 size;
	__u64 unseen;
	__u64 missed; /* bytes that the thread has allocated while the uprobes were out */
	/* Unless this is 0, an allocation_outcome follows later. A thread awaits one at a time. */
	__u64 allocator;
	__u32 pauses;
	__u32 is_too_frequent; /* the uprobes are slowing the thread down */
};

/* The first word in the section of a RECORD_SOURCE. */
enum allocation_note {
	NOTE_OUTCOME,
	NOTE_WINDOW,
};

/* What became of a request whose object did not exist at the sample. The class follows it. */
struct allocation_outcome {
	__u64 note;
	__u64 allocator;
	__u64 sampled_at;
	__u64 object_size; /* 0 if the request has failed, and will be made again */
	__u64 is_folded;   /* compiled code has made the object along with the one that it asked for
			    */
};

/*
 * A gap is cut into equal windows, and one of them is copied after this, with MAX_HEADER_SIZE bytes
 * more if the gap has them. The record's weight stands for the whole gap.
 */
struct allocation_window {
	__u64 note;
	__u64 gap_size;
	__u64 offset; /* in the gap */
	__u32 size;
	__u32 windows; /* in the gap */
};

/* The source_state. */
struct allocation_status {
	__u32 shares_stack;	       /* between threads, so that the uprobes have done nothing */
	__u32 pid_with_unfound_buffer; /* of a V8 allocator's; the latest, or 0 */
};

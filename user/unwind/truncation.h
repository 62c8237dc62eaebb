/* Why a stack does not reach its root. */
#pragma once

enum truncation {
	TRUNCATION_NONE,
	TRUNCATION_DEEP_STACK,	     /* the thread's stack is longer than the copy */
	TRUNCATION_DEEP_FIBER,	     /* so is a stack that is not the thread's own */
	TRUNCATION_FULL_RING,	     /* the sample was degraded to a shorter copy */
	TRUNCATION_TOO_MANY_FRAMES,  /* for MAX_STACK_DEPTH, or for --unwind fp */
	TRUNCATION_NO_UNWIND_INFO,   /* in a file, and its code tells nothing either */
	TRUNCATION_GENERATED_CODE,   /* that cannot be stepped out of */
	TRUNCATION_UNREADABLE_FILE,  /* that the outermost frame is in */
	TRUNCATION_UNKNOWN_MAPPING,  /* the leaf is in none that is known */
	TRUNCATION_32_BIT,	     /* only the leaf of such a process is known */
	TRUNCATION_NO_FRAME_POINTER, /* with --unwind fp */
	TRUNCATION_THREAD_WOKE,	     /* while -e wall was copying its stack */
	TRUNCATION_VIRTUAL_THREAD,   /* its outer frames are frozen in the heap */
	TRUNCATION_RUNTIME_STACK,    /* the callers are on another stack of the runtime's */
	TRUNCATION_KERNEL_STACK,     /* the kernel gave no more frames */
	TRUNCATION_COUNT,
};

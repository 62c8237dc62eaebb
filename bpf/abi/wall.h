/* What the wall-time source's two halves agree on. */
#pragma once

#include <linux/types.h>

/* The source's section is one of these, in 32 bits. A running thread's sample has none. */
enum thread_state {
	THREAD_RUNNING,
	THREAD_RUNNABLE,
	THREAD_SLEEPING,
	THREAD_IN_IO,
};

/* Stands for a sample of a thread that has not run since its last one. */
struct repeat {
	__u32 pid;
	__u32 tid;
};

/* A scan stops a few times for targets whose mappings are locked, as a rule for microseconds. */
enum scan_pause {
	PAUSE_ALLOWED,
	PAUSE_WANTED,
	PAUSE_REFUSED,
};

/* The source_state: one look at every thread that is off its CPU. */
struct scan {
	__u64 number; /* the first only finds the processes */
	__u64 time;
	__u64 weight;	   /* the nanoseconds that it stands for */
	__u64 own_weight;  /* the same for a thread that has had to give its CPU to the scan */
	__u64 epoch;	   /* no sample from another is repeated */
	__u32 pid;	   /* the process that is being visited, or 0 for all */
	__u16 has_drained; /* since the ring was last found too full */
	__u16 pause;
};

/* What the heap source's two halves agree on. */
#pragma once

#include <linux/types.h>

/* The source's section: an object that the runtime's own sampler has chosen. */
struct heap_sample {
	__u64 id;
	__u64 size;
};

/* What a process would do on SIGUSR1. */
struct signal_action {
	__u64 pid;
	__u64 handler;
	__u64 flags;
};

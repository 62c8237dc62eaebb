/* Go's probe. Its section is a go_stacks. */
#pragma once

#include <linux/types.h>

struct go_probe {
	__s32 g_in_tls;	  /* the current g's distance from the thread pointer */
	__u32 curg_in_m;  /* the offset of m.curg, which differs between releases */
	__u32 calls_back; /* the program has C code that can call Go */
	__u32 link_in_g;  /* the offset of g.sched.lr, on a processor with a link register */
};

/* The first five are of the thread's goroutine, and are 0 if it has none. */
struct go_stacks {
	__u64 low;
	__u64 high;
	__u64 saved_sp;
	__u64 saved_pc;
	__u64 saved_link;
	__u64 system_sp; /* where g0's stack goes on; 0 if nothing was read */
};

/* Frames from a frame-pointer chain that was walked in the kernel, as --unwind fp does. */
#pragma once

#include "user/unwind/unwinder.h"

struct chain_frame {
	uint64_t return_address;
	uint64_t address; /* where the frame pointer pointed */
};

/* Fills unwinder->frames. True if they reach the root with none missing. */
bool unwinder_follow_chain(struct unwinder *unwinder, struct process *process,
			   const struct snapshot *snapshot, const struct chain_frame *chain,
			   size_t length);

/* Makes frames from a frame-pointer chain that was walked in the kernel, as --unwind fp does. */
#pragma once

#include "bpf/abi/records.h"
#include "user/unwind/unwinder.h"

/* This takes the place of unwinder_run. A stack with a gap counts as truncated. */
enum cause unwinder_follow_chain(struct unwinder *unwinder, struct process *process,
				 const struct snapshot *snapshot, const struct chain_link *chain,
				 size_t length);

/* What V8's frames are like on arm64. */
#pragma once

#include "bpf/core/target_memory.bpf.h"

#define FUNCTION_ARGUMENT 1
#define REGEXP_ARGUMENT 10 /* in words above the return address */
#define DEOPTIMIZER_PUSH_SIZE (2 * WORD)
/* x29 still points to the frame that was removed, and the push is where its arguments ended. */
#define DEOPTIMIZER_PLACES 3

/*
 * Returns where the deoptimiser's builtin has pushed its object, if these words may be at its sp,
 * or 0. A zero beside the object keeps sp aligned.
 */
static __always_inline __u64 deoptimizer_slot(const __u64 *words, __u64 address)
{
	return !(address % (2 * WORD)) && words[0] >> 20 && !words[1] ? address : 0;
}

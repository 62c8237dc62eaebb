/* What V8's frames are like on x86-64. */
#pragma once

#include "bpf/core/target_memory.bpf.h"

#define FUNCTION_ARGUMENT 0
#define REGEXP_ARGUMENT 2 /* in words above the return address */
#define DEOPTIMIZER_PUSH_SIZE WORD
#define DEOPTIMIZER_PLACES 1

/*
 * Returns where the deoptimiser's builtin has pushed its object, if these words may be at its sp,
 * or 0. Before it calls C, generated code aligns sp, and saves the old one there.
 */
static __always_inline __u64 deoptimizer_slot(const __u64 *words, __u64 address)
{
	return words[0] - address - WORD <= WORD ? words[0] : 0;
}

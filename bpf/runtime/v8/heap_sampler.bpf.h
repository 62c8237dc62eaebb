/* Reads a call of V8's SamplingHeapProfiler::SampleObject(address, size). */
#pragma once

#include "bpf/abi/heap.h"
#include "bpf/core/target_memory.bpf.h"

#define V8_LAST_SAMPLE_ID 16 /* after the pointers to the isolate and the heap */

/* The id is the ordinal by which the inspector will list the object, or 0 if it cannot be read. */
static __always_inline struct heap_sample read_v8_heap_sample(struct arguments arguments)
{
	__u64 last = 0;
	long failure = bpf_probe_read_user(&last, sizeof(last),
					   (const void *)(arguments.at[0] + V8_LAST_SAMPLE_ID));

	return (struct heap_sample){ .id = failure ? 0 : last + 1, .size = arguments.at[2] };
}

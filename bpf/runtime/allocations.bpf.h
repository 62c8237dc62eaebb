/* The runtimes whose allocations can be sampled. */
#pragma once

#include "bpf/runtime/hotspot/allocations.bpf.h"
#include "bpf/runtime/v8/allocations.bpf.h"

struct runtime_allocators {
	struct hotspot_thread hotspot;
	struct v8_thread v8;
};

static __always_inline bool is_hotspot_hit(const struct allocation_hit *hit)
{
	return hit->kind == UPROBE_NEW_TLAB || hit->kind == UPROBE_OUTSIDE_TLAB;
}

/* Such a hit is none of the program's doing. */
static __always_inline bool is_collectors_hit(const struct allocation_hit *hit)
{
	return v8_origin_of(hit) == V8_ORIGIN_GC;
}

static __always_inline void note_hit(struct runtime_allocators *allocators,
				     struct allocation_hit *hit, const struct probe_configs *probes)
{
	if (is_hotspot_hit(hit))
		note_hotspot_hit(&allocators->hotspot, hit,
				 (const void *)&probes->of[PROBE_HOTSPOT]);
	else
		note_v8_hit(&allocators->v8, hit, (const void *)&probes->of[PROBE_V8]);
}

/* The uprobes have been out. HotSpot counts a thread's bytes, but V8 leaves only an estimate. */
static __always_inline __u64 note_pause(struct runtime_allocators *allocators,
					const struct allocation_hit *hit, __u64 estimate)
{
	if (is_hotspot_hit(hit))
		return 0;
	allocators->v8 = (struct v8_thread){ 0 };
	return estimate;
}

static __always_inline void append_class(struct draft *draft, const struct allocation_hit *hit,
					 const struct probe_configs *probes)
{
	if (is_hotspot_hit(hit))
		append_hotspot_class(draft, hit, (const void *)&probes->of[PROBE_HOTSPOT]);
}

/*
 * The runtimes' probes; see bpf/abi/probes.h. A probe reads with read_target, and so serves running
 * and waiting threads alike. Several can run in one process.
 */
#pragma once

#include "bpf/runtime/go/stacks.bpf.h"
#include "bpf/runtime/hotspot/unloads.bpf.h"
#include "bpf/runtime/plan/plan.bpf.h"
#include "bpf/runtime/v8/frames.bpf.h"

#define RUN_PROBE(kind, function)                                                                  \
	do {                                                                                       \
		if (draft->probes.active >> (kind)&1)                                              \
			function(draft, task, remote, (const void *)&draft->probes.of[kind]);      \
	} while (0)

/* These may change which stacks are copied. */
static __always_inline void probe_before_copy(struct draft *draft, struct task_struct *task,
					      struct task_struct *remote)
{
	RUN_PROBE(PROBE_GO, probe_go);
}

/* These may read the copy. `room` is how large the record may grow. */
static __always_inline void probe_after_copy(struct draft *draft, struct task_struct *task,
					     struct task_struct *remote, __u64 room)
{
	RUN_PROBE(PROBE_HOTSPOT, probe_hotspot);
	RUN_PROBE(PROBE_V8, probe_v8);
	if (draft->probes.active >> PROBE_PLAN & 1)
		follow_plan(draft, task, remote, room);
}

/* Notes how many classes the JVM has unloaded, since their memory may be reused afterwards. */
#pragma once

#include "bpf/abi/hotspot.h"
#include "bpf/core/target_memory.bpf.h"

static __always_inline void probe_hotspot(struct draft *draft,
					  struct task_struct *task __attribute__((unused)),
					  struct task_struct *remote,
					  const struct hotspot_probe *probe)
{
	if (probe->unloads_address &&
	    read_target(draft, remote, next_section(draft), sizeof(__u32), probe->unloads_address))
		add_section(draft, SECTION_FIRST_PROBE + PROBE_HOTSPOT, sizeof(__u32));
	if (probe->is_urgent)
		draft->is_urgent = true;
}

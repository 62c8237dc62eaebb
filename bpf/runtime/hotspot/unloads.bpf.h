/* Notes how many classes the JVM has unloaded, since their memory may be reused afterwards. */
#pragma once

#include "bpf/abi/hotspot.h"
#include "bpf/core/target_memory.bpf.h"

static __always_inline void probe_hotspot(struct draft *draft,
					  struct task_struct *task __attribute__((unused)),
					  struct task_struct *remote,
					  const struct hotspot_probe *probe)
{
	__u32 *counters = next_section(draft);

	if (!probe->unloads_address ||
	    !read_target(draft, remote, counters, sizeof(__u32), probe->unloads_address))
		return;
	/* The second counter only helps once classes have been unloaded. */
	if (counters[0] && probe->code_epoch_address &&
	    read_target(draft, remote, counters + 1, sizeof(__u32), probe->code_epoch_address))
		add_section(draft, SECTION_FIRST_PROBE + PROBE_HOTSPOT, 2 * sizeof(__u32));
	else
		add_section(draft, SECTION_FIRST_PROBE + PROBE_HOTSPOT, sizeof(__u32));
	draft->is_urgent |= probe->is_urgent;
}

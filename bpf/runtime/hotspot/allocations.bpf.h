/* HotSpot tells of each new TLAB, and of each object that is too large for one. */
#pragma once

#include "bpf/abi/hotspot.h"
#include "bpf/runtime/allocation_hit.bpf.h"

struct hotspot_thread {
	__u64 tlab_size;
};

static __always_inline void note_hotspot_hit(struct hotspot_thread *thread,
					     struct allocation_hit *hit)
{
	const __u64 *arguments = hit->arguments.at;

	hit->bytes = hit->object_size = arguments[2];
	if (hit->kind != UPROBE_NEW_TLAB)
		return;
	hit->object_size = arguments[3];
	/* The buffer that is full counts: the thread may never use the new one. */
	hit->bytes = thread->tlab_size ? thread->tlab_size : hit->object_size;
	thread->tlab_size = arguments[2] - (thread->tlab_size ? 0 : hit->bytes);
}

/* The name is read at once, since the class may be unloaded before user space gets to it. */
static __always_inline void append_hotspot_class(struct draft *draft,
						 const struct allocation_hit *hit,
						 const struct hotspot_probe *layout)
{
	__u64 symbol = read_target_word(draft, NULL, hit->arguments.at[0] + layout->class_name);
	__u16 length = 0;

	read_target(draft, NULL, &length, sizeof(length), symbol + layout->symbol_length);

	__u64 size = lesser(length, CLASS_NAME_SIZE);

	if (!bpf_probe_read_user(draft_end(draft), AT_MOST(size, CLASS_NAME_SIZE),
				 (const void *)(symbol + layout->symbol_text)))
		draft->record.size += size;
}

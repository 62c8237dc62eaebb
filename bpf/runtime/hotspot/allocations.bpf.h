/* HotSpot tells of each new TLAB, and of each object that is too large for one. */
#pragma once

#include "bpf/abi/hotspot.h"
#include "bpf/runtime/allocation_hit.bpf.h"

/* The end of a TLAB is kept free for a filler and for prefetching. This is more than that. */
#define TLAB_RESERVE 2048

/* All is as it was just after the last hit. */
struct hotspot_thread {
	__u64 allocated; /* 0 before the first */
	struct range room;
	struct unseen unseen;
	__u64 has_passed_on; /* its gaps to the next hit */
};

/* Gives all that the thread has allocated, this object included, and notes its TLAB's room. */
static __always_inline __u64 look_at_tlab(struct range *room, const struct allocation_hit *hit,
					  const struct hotspot_probe *layout)
{
	const __u64 *arguments = hit->arguments.at;

	/* JDK 8 has yet to put the new TLAB in the thread. */
	if (hit->kind == UPROBE_NEW_TLAB) {
		*room = (struct range){ arguments[1] + hit->size, arguments[1] + arguments[2] };
		return read_target_word(NULL, NULL, arguments[4] + layout->allocated_bytes) +
		       hit->size;
	}

	__u64 thread = arguments[3];
	__u64 top = read_target_word(NULL, NULL, thread + layout->tlab_top);

	if (top < room->start || top > room->end)
		room->end =
			top ? read_target_word(NULL, NULL, thread + layout->tlab_end) + TLAB_RESERVE
			    : 0;
	room->start = top;
	return read_target_word(NULL, NULL, thread + layout->allocated_bytes) + top -
	       read_target_word(NULL, NULL, thread + layout->tlab_start);
}

static __always_inline void note_hotspot_hit(struct hotspot_thread *thread,
					     struct allocation_hit *hit,
					     const struct hotspot_probe *layout)
{
	struct range room = thread->room;
	__u64 before = thread->allocated;

	hit->size = hit->kind == UPROBE_NEW_TLAB ? hit->arguments.at[3] : hit->arguments.at[2];
	thread->allocated = look_at_tlab(&thread->room, hit, layout);
	if (!before || thread->allocated < before + hit->size)
		return;

	__u64 gap = thread->allocated - before - hit->size;

	/* It takes a hit to leave a TLAB, so the uprobes must have been out. */
	if (gap > room.end - room.start) {
		hit->missed = gap;
		return;
	}
	add_gap(&thread->unseen, gap);

	/* If the object would have fitted, a collection has taken the TLAB, and what was in it. */
	bool has_lost_tlab = room.start + gap + hit->size + TLAB_RESERVE < room.end;

	if (!has_lost_tlab)
		hit->gap = (struct range){ room.start, room.start + gap };
	/* The object is then no likelier for being large, and is used only for want of another. */
	thread->has_passed_on = has_lost_tlab && !thread->has_passed_on;
	if (!thread->has_passed_on)
		hit->unseen = claim_gaps(&thread->unseen, hit->size);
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

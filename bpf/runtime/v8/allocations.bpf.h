/*
 * Follows the buffers of a V8 thread's allocators. A uprobe runs before its object exists, so the
 * class is read at the next hit, and sent after the sample.
 */
#pragma once

#include "bpf/core/ring.bpf.h"
#include "bpf/runtime/allocation_hit.bpf.h"
#include "bpf/runtime/v8/objects.bpf.h"

#define V8_ALLOCATORS 8
#define V8_ORIGIN_CODE 0
#define V8_ORIGIN_GC 2
#define V8_SCAVENGER_BUFFER_SIZE 32768
#define MAX_HITS_WITHOUT_BUFFER 64

struct v8_allocator {
	__u64 address;
	bool is_in_use;		   /* by the program, since the last collection */
	bool fills_pages;	   /* each from its start, as the young generation does */
	__u32 header_size;	   /* of a page: the least that a buffer has been into one */
	__u64 hits_without_buffer; /* ~0 once the buffer has been seen to be one */
	__u64 counted_up_to;
	struct unseen unseen;
	struct range gap; /* the latest */
	/* These tell of the last request, until its outcome is known. */
	__u64 requested;
	__u64 claimed;
	__u64 sampled_at; /* 0 if it was not sampled */
};

struct v8_thread {
	__u64 allocator_count;
	struct v8_allocator large;
	struct v8_allocator allocators[V8_ALLOCATORS];
};

struct v8_outcome_record {
	struct record record;
	struct section section;
	struct allocation_outcome outcome;
	struct v8_class class;
};

/* Tells user space what an allocator's sample awaits. */
__noinline int send_outcome(const struct v8_allocator *allocator, const struct v8_object *object)
{
	void *ring = current_ring();

	if (!allocator || !object || !ring)
		return 0;

	struct v8_outcome_record *sent = bpf_ringbuf_reserve(ring, sizeof(*sent), 0);

	if (!sent)
		return 0;

	struct task_struct *task = bpf_get_current_task_btf();

	fill_header(&sent->record, RECORD_SOURCE,
		    &(struct occasion){
			    .task = task, .process = key_of(task), .time = bpf_ktime_get_ns() });
	sent->record.size = sizeof(*sent);
	sent->section = (struct section){ .kind = SECTION_SOURCE,
					  .size = sizeof(sent->outcome) + sizeof(sent->class) };
	sent->outcome = (struct allocation_outcome){ .note = NOTE_OUTCOME,
						     .allocator = allocator->address,
						     .sampled_at = allocator->sampled_at,
						     .object_size = object->size,
						     .is_folded = object->is_folded };
	sent->class = object->class;
	bpf_ringbuf_submit(sent, BPF_RB_NO_WAKEUP);
	return 0;
}

/*
 * Finds where the objects since the last hit begin. Node 18 and 20 move a young buffer's start up
 * to its top whenever they optimise a function. False if that may have hidden the first of them.
 */
static __always_inline bool find_filled(struct v8_allocator *allocator,
					const struct v8_buffer *buffer, struct range *filled)
{
	__u64 offset = buffer->start % V8_PAGE_SIZE;
	__u64 lowest = allocator->fills_pages ? buffer->start - offset + 1 : buffer->start;

	*filled = (struct range){ allocator->counted_up_to, buffer->top };
	if (filled->start >= lowest && filled->start <= buffer->top)
		return true;
	filled->start = buffer->start;
	if (!allocator->header_size || offset < allocator->header_size)
		allocator->header_size = offset;
	return !allocator->fills_pages || offset == allocator->header_size;
}

/* Counts what has gone into the buffer. The first of that is what the last hit had asked for. */
__noinline int look_into_buffer(struct v8_allocator *allocator, const struct v8_probe *layout)
{
	struct v8_buffer buffer = { 0 };
	struct v8_object object = { 0 };
	struct range filled = { 0 };
	bool has_first = false;

	if (!allocator || !layout || !allocator->address)
		return 0;
	if (read_buffer(read_word(allocator->address + layout->allocator_buffer), layout->map_type,
			&buffer)) {
		has_first = find_filled(allocator, &buffer, &filled);
		allocator->hits_without_buffer = ~0ULL;
	}
	allocator->counted_up_to = allocator->fills_pages ? buffer.top : filled.end;

	__u64 size = lesser(allocator->requested, filled.end - filled.start);

	/* A request that fails is made again after a collection, and that hit takes its place. */
	if (!size)
		add_gap(&allocator->unseen, allocator->claimed);
	object.size = size;
	if (size && has_first && allocator->sampled_at)
		pick_object(filled.start, size, layout, &object);
	if (allocator->sampled_at)
		send_outcome(allocator, &object);
	allocator->gap = (struct range){ filled.start + size, filled.end };
	add_gap(&allocator->unseen, filled.end - filled.start - size);
	allocator->requested = allocator->claimed = allocator->sampled_at = 0;
	return 0;
}

static __always_inline void note_collection(struct v8_thread *thread, const struct v8_probe *layout)
{
#pragma unroll /* as in DEFINE_LOOP */
	for (int i = 0; i < V8_ALLOCATORS; i++) {
		look_into_buffer(&thread->allocators[i], layout);
		thread->allocators[i].counted_up_to = 0;
		thread->allocators[i].is_in_use = false;
	}
}

/* A new one takes the place of the oldest. */
__noinline __u64 place_of_allocator(struct v8_thread *thread, __u64 address)
{
	if (!thread)
		return 0;

#pragma unroll /* as in DEFINE_LOOP */
	for (__u64 i = 0; i < V8_ALLOCATORS; i++)
		if (thread->allocators[i].address == address)
			return i;

	__u64 place = thread->allocator_count++ % V8_ALLOCATORS;

	thread->allocators[place] = (struct v8_allocator){ .address = address };
	return place;
}

static __always_inline __u8 v8_origin_of(const struct allocation_hit *hit)
{
	if (hit->kind == UPROBE_V8_REFILL || hit->kind == UPROBE_V8_YOUNG_REFILL)
		return hit->arguments.at[3];
	return hit->kind == UPROBE_V8_OLD_REFILL ? hit->arguments.at[2] : V8_ORIGIN_CODE;
}

static __always_inline void note_request(struct v8_allocator *allocator, struct allocation_hit *hit,
					 __u64 size)
{
	hit->size = allocator->requested = size;
	hit->unseen = allocator->claimed = claim_gaps(&allocator->unseen, size);
	hit->gap = allocator->gap;
	hit->allocator = allocator->address;
	hit->sampled_at = &allocator->sampled_at;
}

static __always_inline void note_refill(struct v8_thread *thread, struct allocation_hit *hit,
					const struct v8_probe *layout)
{
	__u64 place = place_of_allocator(thread, hit->arguments.at[0]) % V8_ALLOCATORS;
	struct v8_allocator *allocator = &thread->allocators[place];
	__u32 size = hit->arguments.at[1];
	bool is_from_code = v8_origin_of(hit) == V8_ORIGIN_CODE;

	/* Node 20's scavenger takes its own buffers without saying that it is the collector. */
	if (size == V8_SCAVENGER_BUFFER_SIZE && !is_from_code && !allocator->is_in_use)
		return;
	allocator->is_in_use = true;
	allocator->fills_pages = hit->kind == UPROBE_V8_YOUNG_REFILL;
	look_into_buffer(allocator, layout);
	/* An empty buffer cannot be checked, but JavaScript does not leave one empty for long. */
	if (is_from_code && allocator->hits_without_buffer < MAX_HITS_WITHOUT_BUFFER &&
	    ++allocator->hits_without_buffer == MAX_HITS_WITHOUT_BUFFER)
		((struct allocation_status *)&source_state)->pid_with_unfound_buffer =
			visible_pid(bpf_get_current_task_btf());
	note_request(allocator, hit, size);
}

static __always_inline void note_v8_hit(struct v8_thread *thread, struct allocation_hit *hit,
					const struct v8_probe *layout)
{
	struct v8_allocator *large = &thread->large;

	if (large->sampled_at) {
		struct v8_object object = { 0 };

		find_large_object(large->address, large->requested, layout, &object);
		send_outcome(large, &object);
		large->sampled_at = 0;
	}
	if (hit->kind == UPROBE_V8_COLLECTION) {
		note_collection(thread, layout);
	} else if (hit->kind == UPROBE_V8_LARGE_PAGE) {
		large->address = hit->arguments.at[1];
		note_request(large, hit, hit->arguments.at[2]);
	} else {
		note_refill(thread, hit, layout);
	}
}

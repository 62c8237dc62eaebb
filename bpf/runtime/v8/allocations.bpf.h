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
#define MAX_SEARCHES 64
#define RETRY_TIME 1000000 /* nanoseconds */

struct v8_allocator {
	__u64 address;
	__u64 buffer;
	__u64 failed_searches;
	__u64 counted_up_to;
	__u64 uncounted;  /* bytes that were in the buffer when a collection took it away */
	__u64 sampled_at; /* 0 unless a sample awaits its class */
	__u64 requested;
	struct v8_object object; /* that was requested, once it has been found */
};

struct v8_thread {
	__u64 allocator_count;
	__u64 has_just_collected; /* a bit for each allocator */
	struct v8_allocator large;
	struct v8_allocator allocators[V8_ALLOCATORS];
};

struct v8_class_record {
	struct record record;
	struct section section;
	struct allocation allocation;
	struct v8_class class;
};

/* Tells user space the class that an allocator's sample awaits. */
__noinline int send_class(struct v8_allocator *allocator)
{
	void *ring = current_ring();

	if (!allocator || !ring)
		return 0;

	struct v8_class_record *sent = bpf_ringbuf_reserve(ring, sizeof(*sent), 0);
	__u64 sampled_at = allocator->sampled_at;

	allocator->sampled_at = 0;
	if (!sent)
		return 0;

	struct task_struct *task = bpf_get_current_task_btf();

	fill_header(&sent->record, RECORD_SOURCE,
		    &(struct occasion){
			    .task = task, .process = key_of(task), .time = bpf_ktime_get_ns() });
	sent->record.size = sizeof(*sent);
	sent->section = (struct section){ .kind = SECTION_SOURCE,
					  .size = sizeof(sent->allocation) + sizeof(sent->class) };
	sent->allocation = (struct allocation){ .object_size = allocator->object.size,
						.allocator = allocator->address,
						.sampled_at = sampled_at };
	sent->class = allocator->object.class;
	bpf_ringbuf_submit(sent, BPF_RB_NO_WAKEUP);
	return 0;
}

/*
 * Counts what has gone into the buffer. The first of that is what the last hit had asked for.
 * True if a class is to be sent.
 */
__noinline int look_into_buffer(struct v8_allocator *allocator, __u64 type_offset, int is_retry)
{
	struct v8_buffer buffer = { 0 };

	if (!allocator || !allocator->buffer)
		return false;
	allocator->object = (struct v8_object){ 0 };
	/* But for a retry, the buffer has then been given up with the object in it. */
	if (!read_buffer(allocator->buffer, type_offset, &buffer))
		return allocator->sampled_at && !is_retry;

	__u64 from = allocator->counted_up_to;

	if (from < buffer.start || from > buffer.top)
		from = buffer.start;
	allocator->uncounted += buffer.top - from;
	allocator->counted_up_to = buffer.top;
	if (!allocator->sampled_at || from == buffer.top)
		return false;
	if (buffer.top - from >= allocator->requested)
		pick_object(from, allocator->requested, type_offset, &allocator->object);
	return true;
}

static __always_inline void note_collection(struct v8_thread *thread, __u64 type_offset)
{
	thread->has_just_collected = ~0ULL;
#pragma unroll /* as in DEFINE_LOOP */
	for (int i = 0; i < V8_ALLOCATORS; i++) {
		if (look_into_buffer(&thread->allocators[i], type_offset, true))
			send_class(&thread->allocators[i]);
		thread->allocators[i].counted_up_to = 0;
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
	if (hit->kind == UPROBE_V8_REFILL)
		return hit->arguments.at[3];
	return hit->kind == UPROBE_V8_OLD_REFILL ? hit->arguments.at[2] : V8_ORIGIN_CODE;
}

static __always_inline struct v8_allocator *note_refill(struct v8_thread *thread, __u64 address,
							__u64 size, __u8 origin, __u64 type_offset)
{
	__u64 place = place_of_allocator(thread, address) % V8_ALLOCATORS;
	struct v8_allocator *allocator = &thread->allocators[place];
	bool has_just_collected = thread->has_just_collected >> place & 1;

	/* Node 20's scavenger takes its own buffers without saying that it is the collector. */
	if (size == V8_SCAVENGER_BUFFER_SIZE && origin != V8_ORIGIN_CODE &&
	    (has_just_collected || !allocator->buffer))
		return NULL;
	if (!allocator->buffer)
		allocator->buffer = find_buffer(address, size, type_offset);
	/* An empty one cannot be told, but JavaScript does not leave one empty for long. */
	if (!allocator->buffer && origin == V8_ORIGIN_CODE &&
	    ++allocator->failed_searches == MAX_SEARCHES)
		((struct allocation_status *)&source_state)->pid_with_unfound_buffer =
			visible_pid(bpf_get_current_task_btf());

	bool is_retry =
		size == allocator->requested &&
		(has_just_collected || bpf_ktime_get_ns() - allocator->sampled_at < RETRY_TIME);

	if (look_into_buffer(allocator, type_offset, is_retry))
		send_class(allocator);
	thread->has_just_collected &= ~(1ULL << place);
	if (!allocator->sampled_at)
		allocator->requested = size;
	return allocator;
}

static __always_inline void note_v8_hit(struct v8_thread *thread, struct allocation_hit *hit,
					const struct v8_probe *layout)
{
	struct v8_allocator *allocator = &thread->large;
	const __u64 *arguments = hit->arguments.at;

	if (allocator->sampled_at) {
		find_large_object(allocator->address, allocator->requested, layout->map_type,
				  &allocator->object);
		send_class(allocator);
	}
	if (hit->kind == UPROBE_V8_COLLECTION) {
		note_collection(thread, layout->map_type);
		return;
	}
	if (hit->kind == UPROBE_V8_LARGE_PAGE) {
		allocator->address = arguments[1];
		allocator->uncounted = allocator->requested = arguments[2];
	} else {
		allocator = note_refill(thread, arguments[0], (__u32)arguments[1],
					v8_origin_of(hit), layout->map_type);
	}
	if (!allocator || allocator->sampled_at)
		return;
	hit->bytes = allocator->uncounted;
	hit->object_size = allocator->requested;
	hit->allocator = allocator->address;
	hit->sampled_at = &allocator->sampled_at;
	allocator->uncounted = 0;
}

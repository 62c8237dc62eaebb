/*
 * Runs where a runtime's thread needs a new buffer to allocate from. The larger an object, the
 * likelier it is the one that did not fit, so it can stand for a whole buffer. Part of
 * sampler.bpf.c.
 */
#pragma once

#define RATE_WINDOW (NANOSECONDS / 10)
#define MIN_SAMPLES_IN_WINDOW 8
#define MAX_HITS_IN_WINDOW 2500
#define MAX_BUSY_WINDOWS 10
#define V8_ALLOCATORS 8
#define V8_ORIGIN_CODE 0
#define V8_ORIGIN_GC 2
#define MAX_SEARCHES 64

const volatile __u64 allocation_interval = 0; /* between samples, on average, at the least */

bool takes_allocations = false;
bool has_unfound_buffer = false;

/* A race between CPUs only changes the rate: a sample's weight follows from its own threshold. */
struct {
	__u64 started_at;
	__u64 bytes;
	__u64 samples;
	__u64 threshold;
} rate_window = { 0 };

struct v8_allocator {
	__u64 address;
	__u64 buffer;
	__u64 failed_searches;
	__u64 counted_up_to;
	__u64 uncounted;  /* bytes that were in the buffer when a collection took it away */
	__u64 sampled_at; /* 0 unless a sample awaits its class */
	__u64 requested;
};

struct allocating_thread {
	__u64 exec_id;
	__u64 window;
	__u64 hits;
	__u64 busy_windows;
	__u64 allocator_count;
	__u64 has_just_collected; /* a bit for each allocator */
	struct v8_allocator large;
	struct v8_allocator allocators[V8_ALLOCATORS];
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct allocating_thread);
} allocating_threads SEC(".maps");

/* The weight of a sample of these bytes, or 0 if they are to be passed over. */
__noinline __u64 weigh(__u64 bytes, __u64 now)
{
	__u64 threshold = rate_window.threshold;
	__u64 elapsed = now - rate_window.started_at + 1;
	__u64 random = (__u64)bpf_get_prandom_u32() << 32 | bpf_get_prandom_u32();
	bool is_taken = bytes && random % (threshold + 1) <= bytes;
	__u64 quota = RATE_WINDOW / allocation_interval + MIN_SAMPLES_IN_WINDOW;

	rate_window.bytes += bytes;
	rate_window.samples += is_taken;
	if (elapsed > quota * allocation_interval || rate_window.samples >= quota) {
		rate_window.threshold = (rate_window.bytes >> 10) * allocation_interval / elapsed
					<< 10;
		rate_window.started_at = now;
		rate_window.bytes = rate_window.samples = 0;
	}
	if (!is_taken)
		return 0;
	return bytes > threshold ? bytes : threshold;
}

static __always_inline struct sample current_sample(void)
{
	struct task_struct *task = bpf_get_current_task_btf();

	return (struct sample){ .task = task, .process = key_of(task), .time = bpf_ktime_get_ns() };
}

/* Tells user space the class that an allocator's sample awaits. */
__noinline int send_class(struct v8_allocator *allocator, const struct v8_object *object)
{
	void *ring = current_ring();

	if (!allocator || !object || !ring)
		return 0;

	struct sample_event *event = bpf_ringbuf_reserve(ring, sizeof(*event), 0);
	__u64 sampled_at = allocator->sampled_at;

	allocator->sampled_at = 0;
	if (!event)
		return 0;

	struct sample sample = current_sample();

	sample.flags = SAMPLE_IS_CLASS;
	sample.settings = bpf_map_lookup_elem(&settings, &sample.process);
	fill_header(event, &sample);
	event->allocation =
		(struct allocation){ object->size, allocator->address, sampled_at, object->class };
	bpf_ringbuf_submit(event, wakeup_flag(&sample, ring));
	return 0;
}

/* Counts what has gone into the buffer. The first of that is what the last hit had asked for. */
__noinline int look_into_buffer(struct v8_allocator *allocator, __u64 type_offset,
				int has_just_collected)
{
	struct v8_object object = { 0 };
	struct v8_buffer buffer = { 0 };

	if (!allocator || !allocator->buffer)
		return 0;

	if (!read_buffer(allocator->buffer, type_offset, &buffer)) {
		/* Only after a collection does V8 try the same allocation again. */
		if (allocator->sampled_at && !has_just_collected)
			send_class(allocator, &object);
		return 0;
	}

	__u64 from = allocator->counted_up_to;

	if (from < buffer.start || from > buffer.top)
		from = buffer.start;
	allocator->uncounted += buffer.top - from;
	allocator->counted_up_to = buffer.top;
	if (allocator->sampled_at && from < buffer.top) {
		if (buffer.top - from >= allocator->requested)
			pick_object(from, allocator->requested, type_offset, &object);
		send_class(allocator, &object);
	}
	return 0;
}

static __always_inline void note_collection(struct allocating_thread *thread, __u64 type_offset)
{
	thread->has_just_collected = ~0ULL;
#pragma unroll /* as in search_words */
	for (int i = 0; i < V8_ALLOCATORS; i++) {
		look_into_buffer(&thread->allocators[i], type_offset, true);
		thread->allocators[i].counted_up_to = 0;
	}
}

/* A new one takes the place of the oldest. */
__noinline __u64 place_of_allocator(struct allocating_thread *thread, __u64 address)
{
	if (!thread)
		return 0;

#pragma unroll /* as in search_words */
	for (__u64 i = 0; i < V8_ALLOCATORS; i++)
		if (thread->allocators[i].address == address)
			return i;

	__u64 place = thread->allocator_count++ % V8_ALLOCATORS;

	thread->allocators[place] = (struct v8_allocator){ .address = address };
	return place;
}

static __always_inline struct v8_allocator *note_refill(struct allocating_thread *thread,
							const struct user_registers *arguments,
							__u64 type_offset)
{
	__u64 place = place_of_allocator(thread, arguments->di) % V8_ALLOCATORS;
	struct v8_allocator *allocator = &thread->allocators[place];
	__u64 size = (__u32)arguments->si;

	if (!allocator->buffer)
		allocator->buffer = find_buffer(arguments->di, size, type_offset);
	/* An empty one cannot be told, but JavaScript does not leave one empty for long. */
	if (!allocator->buffer && (__u8)arguments->cx == V8_ORIGIN_CODE &&
	    ++allocator->failed_searches == MAX_SEARCHES)
		has_unfound_buffer = true;
	look_into_buffer(allocator, type_offset, thread->has_just_collected >> place & 1);
	thread->has_just_collected &= ~(1ULL << place);
	if (!allocator->sampled_at)
		allocator->requested = size;
	return allocator;
}

/* The allocator that has bytes to be sampled, if any. */
static __always_inline struct v8_allocator *note_v8_hit(struct allocating_thread *thread,
							const struct user_registers *arguments,
							enum hook_kind kind, __u64 type_offset)
{
	struct v8_allocator *large = &thread->large;
	struct v8_object object = { 0 };

	if (large->sampled_at) {
		find_large_object(large->address, large->requested, type_offset, &object);
		send_class(large, &object);
	}
	if (kind == HOOK_V8_REFILL)
		return note_refill(thread, arguments, type_offset);
	if (kind == HOOK_V8_COLLECTION) {
		note_collection(thread, type_offset);
		return NULL;
	}
	large->address = arguments->si;
	large->uncounted = large->requested = arguments->dx;
	return large;
}

/* Each hit costs the thread microseconds, and a runtime can be set to have one for every object. */
static __always_inline bool is_too_frequent(struct allocating_thread *thread, __u64 now)
{
	__u64 window = now / RATE_WINDOW;

	if (window != thread->window) {
		bool was_busy = window == thread->window + 1 && thread->hits > MAX_HITS_IN_WINDOW;

		thread->busy_windows = was_busy ? thread->busy_windows + 1 : 0;
		thread->window = window;
		thread->hits = 0;
	}
	thread->hits++;
	return thread->busy_windows >= MAX_BUSY_WINDOWS;
}

SEC("uprobe")
int note_allocation(struct user_registers *arguments)
{
	__u64 cookie = bpf_get_attach_cookie(arguments);
	enum hook_kind kind = cookie % (1 << HOOK_KIND_BITS);

	if (!takes_allocations || (kind == HOOK_V8_REFILL && (__u8)arguments->cx == V8_ORIGIN_GC))
		return 0;

	struct sample sample = current_sample();
	struct allocating_thread *thread = bpf_task_storage_get(
		&allocating_threads, sample.task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
	struct v8_allocator *allocator = NULL;
	__u64 bytes = arguments->dx;

	sample.settings = bpf_map_lookup_elem(&settings, &sample.process);
	/* A uprobe outlives an exec, until user space learns of that. */
	if (!thread || !sample.settings || cookie >> HOOK_KIND_BITS != sample.process.exec_id)
		return 0;
	if (thread->exec_id != sample.process.exec_id)
		*thread = (struct allocating_thread){ .exec_id = sample.process.exec_id };
	if (is_too_frequent(thread, sample.time))
		sample.flags |= SAMPLE_TOO_FREQUENT;

	const struct runtime_probe *probe = &sample.settings->probe;

	if (kind == HOOK_NEW_TLAB || kind == HOOK_OUTSIDE_TLAB) {
		sample.allocation.object_size = bytes;
		if (kind == HOOK_NEW_TLAB)
			sample.allocation.object_size = *(volatile __u64 *)&arguments->cx;
		sample.class_symbol = read_word(arguments->di + probe->hotspot.class_name);
	} else if ((allocator = note_v8_hit(thread, arguments, kind, probe->v8.map_type)) &&
		   !allocator->sampled_at) {
		bytes = allocator->uncounted;
		allocator->uncounted = 0;
		sample.flags |= SAMPLE_AWAITS_CLASS;
		sample.allocation.object_size = allocator->requested;
		sample.allocation.allocator = allocator->address;
	} else {
		return 0;
	}
	sample.period = weigh(bytes, sample.time);
	if (!sample.period)
		return 0;

	bool was_sent = send(NULL, &sample);

	count_samples(1, was_sent);
	if (allocator && was_sent)
		allocator->sampled_at = sample.time;
	return 0;
}

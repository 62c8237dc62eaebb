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
#define MAX_HOOK_STACK_DEPTH (3 * STACK_PAGE_SIZE) /* a kernel stack has four pages or more */

const volatile __u64 allocation_interval = 0; /* between samples, on average, at the least */

bool takes_allocations = false;
bool hooks_share_stack = false;

struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} no_programs SEC(".maps");

/* A race between threads only changes the rate: a sample's weight follows from its own threshold.
 */
struct {
	__u64 started_at;
	__u64 bytes;
	__u64 samples;
	__u64 threshold;
} rate_window = { 0 };

struct allocating_thread {
	__u64 exec_id;
	__u64 window;
	__u64 hits;
	__u64 busy_windows;
	__u64 tlab_size;
	struct v8_thread v8;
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
	__u64 started_at = rate_window.started_at;
	/* Another thread may have started a window since this one read the clock. */
	__u64 elapsed = now > started_at ? now - started_at : 1;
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

/*
 * User space is behind when the ring is a quarter full. Each further sixteenth halves the chance of
 * a sample and doubles its weight, so the ring never fills and the totals stay right.
 */
static __always_inline __u64 thin_out(__u64 weight)
{
	void *ring = current_ring();
	__u64 sixteenths = ring ? bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA) * 16 / ring_size : 0;
	__u64 factor = sixteenths < 4 ? 1 : 2ULL << (sixteenths - 4);

	return bpf_get_prandom_u32() & (factor - 1) ? 0 : weight * factor;
}

/* Each hit costs the thread microseconds, and a runtime can be set to have one for every object. */
static __always_inline bool is_too_frequent(struct allocating_thread *thread, __u64 cpu_time)
{
	__u64 window = cpu_time / RATE_WINDOW;

	if (window != thread->window) {
		bool was_busy = window == thread->window + 1 && thread->hits > MAX_HITS_IN_WINDOW;

		thread->busy_windows = was_busy ? thread->busy_windows + 1 : 0;
		thread->window = window;
		thread->hits = 0;
	}
	thread->hits++;
	return thread->busy_windows >= MAX_BUSY_WINDOWS;
}

/*
 * Since Linux 6.13, the JIT gives a program one stack for each CPU, unless it makes a tail call.
 * A hook can be preempted, and two threads would then overwrite each other's kernel pointers. So
 * this makes a tail call that leads nowhere, and then checks that the stack is the thread's own.
 */
static __always_inline bool claim_thread_stack(struct user_registers *arguments)
{
	bpf_tail_call(arguments, &no_programs, 0);

	struct task_struct *task = bpf_get_current_task_btf();
	const char *top = (const char *)registers_of(task);
	char here;
	__u64 depth = top - &here;

	if (depth < MAX_HOOK_STACK_DEPTH)
		return true;
	hooks_share_stack = true;
	return false;
}

SEC("uprobe")
int note_allocation(struct user_registers *arguments)
{
	if (!claim_thread_stack(arguments))
		return 0;

	__u64 cookie = bpf_get_attach_cookie(arguments);
	enum hook_kind kind = cookie % (1 << HOOK_KIND_BITS);

	if (!takes_allocations || origin_of(arguments, kind) == V8_ORIGIN_GC)
		return 0;

	struct task_struct *task = bpf_get_current_task_btf();
	struct sample sample = { .task = task,
				 .heading.process = key_of(task),
				 .heading.time = bpf_ktime_get_ns(),
				 .heading.flags = SAMPLE_IS_ALLOCATION };
	struct allocating_thread *thread = bpf_task_storage_get(
		&allocating_threads, sample.task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
	struct v8_allocator *allocator = NULL;
	__u64 bytes = arguments->dx;

	sample.settings = bpf_map_lookup_elem(&settings, &sample.heading.process);
	/* A uprobe outlives an exec, until user space learns of that. */
	if (!thread || !sample.settings ||
	    cookie >> HOOK_KIND_BITS != sample.heading.process.exec_id)
		return 0;
	if (thread->exec_id != sample.heading.process.exec_id)
		*thread = (struct allocating_thread){ .exec_id = sample.heading.process.exec_id };
	if (is_too_frequent(thread, task->se.sum_exec_runtime))
		sample.heading.flags |= SAMPLE_TOO_FREQUENT;

	const struct runtime_probe *probe = &sample.settings->probe;

	if (kind == HOOK_NEW_TLAB || kind == HOOK_OUTSIDE_TLAB) {
		sample.object_size = bytes;
		if (kind == HOOK_NEW_TLAB) {
			sample.object_size = *(volatile __u64 *)&arguments->cx;
			/* The buffer that is full counts: the thread may never use the new one. */
			bytes = thread->tlab_size ? thread->tlab_size : sample.object_size;
			thread->tlab_size = arguments->dx - (thread->tlab_size ? 0 : bytes);
		}
		sample.source = read_word(arguments->di + probe->hotspot.class_name);
	} else if ((allocator = note_v8_hit(&thread->v8, arguments, kind, probe->v8.map_type)) &&
		   !allocator->sampled_at) {
		bytes = allocator->uncounted;
		allocator->uncounted = 0;
		sample.heading.flags |= SAMPLE_AWAITS_CLASS;
		sample.object_size = allocator->requested;
		sample.source = allocator->address;
	} else {
		return 0;
	}
	sample.heading.period = thin_out(weigh(bytes, sample.heading.time));
	if (!sample.heading.period)
		return 0;

	bool was_sent = send(NULL, &sample, frame_pointers_only);

	count_samples(&sample, 1, was_sent);
	if (allocator && was_sent)
		allocator->sampled_at = sample.heading.time;
	return 0;
}

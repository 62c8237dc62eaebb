/*
 * Runs where a runtime's thread needs a new buffer to allocate from. The larger an object, the
 * likelier it is the one that did not fit, so it can stand for a whole buffer.
 */
#pragma once

#include "bpf/runtime/allocations.bpf.h"
#include "bpf/source/snapshot.bpf.h"

#define RATE_WINDOW (NANOSECONDS / 10)
#define MIN_SAMPLES_IN_WINDOW 8
#define MAX_HITS_IN_WINDOW 2500
#define MAX_BUSY_WINDOWS 10
#define MAX_UPROBE_STACK_DEPTH (3 * STACK_PAGE_SIZE) /* a kernel stack has four pages or more */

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
	struct runtime_allocators allocators;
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
	__u64 quota = RATE_WINDOW / source.interval + MIN_SAMPLES_IN_WINDOW;

	rate_window.bytes += bytes;
	rate_window.samples += is_taken;
	if (elapsed > quota * source.interval || rate_window.samples >= quota) {
		rate_window.threshold = (rate_window.bytes >> 10) * source.interval / elapsed << 10;
		rate_window.started_at = now;
		rate_window.bytes = rate_window.samples = 0;
	}
	if (!is_taken)
		return 0;
	return bytes > threshold ? bytes : threshold;
}

static __always_inline __u64 thin_out(__u64 weight)
{
	__u64 factor = ring_pressure();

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
 * A uprobe can be preempted, and two threads would then overwrite each other's kernel pointers. So
 * this makes a tail call that leads nowhere, and then checks that the stack is the thread's own.
 */
static __always_inline bool claim_thread_stack(struct user_registers *arguments)
{
	bpf_tail_call(arguments, &no_programs, 0);

	struct task_struct *task = bpf_get_current_task_btf();
	const char *top = (const char *)bpf_task_pt_regs(task);
	char here;
	__u64 depth = top - &here;

	if (depth < MAX_UPROBE_STACK_DEPTH)
		return true;
	((struct allocation_status *)&source_state)->shares_stack = true;
	return false;
}

static __always_inline bool send_allocation(const struct occasion *occasion,
					    const struct allocation_hit *hit, bool is_too_frequent)
{
	struct draft *draft = begin_sample(occasion, false);

	if (!draft)
		return false;
	*(struct allocation *)open_section(draft, SECTION_SOURCE) =
		(struct allocation){ .object_size = hit->object_size,
				     .allocator = hit->allocator,
				     .is_too_frequent = is_too_frequent };
	draft->record.size += sizeof(struct allocation);
	append_class(draft, hit, &occasion->settings->probes);
	close_section(draft);
	add_own_user_stack(draft->index);
	return send_sample(draft, occasion, true);
}

SEC("?uprobe")
int note_allocation(struct user_registers *registers)
{
	if (!claim_thread_stack(registers))
		return 0;

	__u64 cookie = bpf_get_attach_cookie(registers);
	struct allocation_hit hit = { .kind = cookie % (1 << UPROBE_KIND_BITS),
				      .arguments = arguments_in(registers) };

	if (!is_sampling || is_collectors_hit(&hit))
		return 0;

	struct task_struct *task = bpf_get_current_task_btf();
	struct occasion occasion = {
		.task = task, .process = key_of(task), .time = bpf_ktime_get_ns(), .samples = 1
	};
	struct allocating_thread *thread = bpf_task_storage_get(&allocating_threads, task, NULL,
								BPF_LOCAL_STORAGE_GET_F_CREATE);

	occasion.settings = bpf_map_lookup_elem(&settings, &occasion.process);
	/* A uprobe outlives an exec, until user space learns of that. */
	if (!thread || !occasion.settings || cookie >> UPROBE_KIND_BITS != occasion.process.exec_id)
		return 0;
	if (thread->exec_id != occasion.process.exec_id)
		*thread = (struct allocating_thread){ .exec_id = occasion.process.exec_id };

	bool is_busy = is_too_frequent(thread, task->se.sum_exec_runtime);

	note_hit(&thread->allocators, &hit, &occasion.settings->probes);
	occasion.weight = thin_out(weigh(hit.bytes, occasion.time));
	if (occasion.weight && send_allocation(&occasion, &hit, is_busy) && hit.sampled_at)
		*hit.sampled_at = occasion.time;
	return 0;
}

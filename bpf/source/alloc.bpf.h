/*
 * Runs where a runtime's thread needs a new buffer to allocate from. It sends the stack of the
 * object that did not fit, and now and then a window on those that did.
 */
#pragma once

#include "bpf/runtime/allocations.bpf.h"
#include "bpf/source/alloc_rate.bpf.h"
#include "bpf/source/snapshot.bpf.h"

#define SAMPLES_PER_WINDOW 10
/* A short recording needs about as many windows as a long one, so the first come faster. */
#define FIRST_WINDOWS 4096
#define SAMPLES_PER_FIRST_WINDOW 2
#define MAX_HITS_IN_PERIOD 2500
#define MAX_BUSY_PERIODS 10
#define MAX_UPROBE_STACK_DEPTH (3 * STACK_PAGE_SIZE) /* a kernel stack has four pages or more */

struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} no_programs SEC(".maps");

static struct byte_rate sample_rate = { 0 };
static struct byte_rate window_rate = { 0 };
static __u64 window_count = 0;

/* The time since the uprobes were last put in. Times are the thread's CPU time. */
struct stretch {
	__u64 pauses;
	__u64 started_at;
	__u64 last_hit_at;
	__u64 bytes;
};

struct allocating_thread {
	__u64 exec_id;
	__u64 period;
	__u64 hits;
	__u64 busy_periods;
	__u64 missed; /* bytes, until a sample has told of them */
	struct stretch stretch;
	struct runtime_allocators allocators;
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct allocating_thread);
} allocating_threads SEC(".maps");

/*
 * Each hit costs the thread microseconds, and a runtime can have one for every object. A burst is
 * borne, unless the process is known to keep it up.
 */
static __always_inline bool is_too_frequent(struct allocating_thread *thread, __u64 cpu_time)
{
	__u64 period = cpu_time / RATE_PERIOD;

	if (period != thread->period) {
		bool was_busy = period == thread->period + 1 && thread->hits > MAX_HITS_IN_PERIOD;

		thread->busy_periods = was_busy ? thread->busy_periods + 1 : 0;
		thread->period = period;
		thread->hits = 0;
	}
	return ++thread->hits > MAX_HITS_IN_PERIOD &&
	       (thread->stretch.pauses || thread->busy_periods + 1 >= MAX_BUSY_PERIODS);
}

static __always_inline void start_stretch(struct allocating_thread *thread,
					  const struct allocation_hit *hit, __u64 pauses,
					  __u64 cpu_time)
{
	const struct stretch *last = &thread->stretch;
	__u64 length = last->last_hit_at - last->started_at;
	__u64 kibibytes =
		length ? (last->bytes >> 10) * (cpu_time - last->last_hit_at) / length : 0;

	thread->missed += note_pause(&thread->allocators, hit, kibibytes << 10);
	thread->stretch = (struct stretch){ .pauses = pauses, .started_at = cpu_time };
	thread->hits = 0;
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
					    const struct allocation_hit *hit,
					    const struct allocating_thread *thread, bool is_busy)
{
	struct draft *draft = begin_sample(occasion, false);

	if (!draft)
		return false;
	*(struct allocation *)open_section(draft, SECTION_SOURCE) =
		(struct allocation){ .size = hit->size,
				     .unseen = hit->unseen,
				     .missed = thread->missed,
				     .allocator = hit->allocator,
				     .pauses = thread->stretch.pauses,
				     .is_too_frequent = is_busy };
	draft->is_urgent = is_busy;
	draft->record.size += sizeof(struct allocation);
	append_class(draft, hit, &occasion->settings->probes);
	close_section(draft);
	add_own_user_stack(draft->index);
	return send_sample(draft, occasion, true);
}

struct window_record {
	struct record record;
	struct section section;
	struct allocation_window window;
	__u8 bytes[MAX_WINDOW_SIZE + MAX_HEADER_SIZE];
};

static __always_inline struct allocation_window choose_window(__u64 gap_size)
{
	__u64 windows = (gap_size + MAX_WINDOW_SIZE - 1) / MAX_WINDOW_SIZE;
	__u64 index = bpf_get_prandom_u32() % windows;
	__u64 start = gap_size / WORD * index / windows * WORD;
	__u64 end = gap_size / WORD * (index + 1) / windows * WORD;

	return (struct allocation_window){ .note = NOTE_WINDOW,
					   .gap_size = gap_size,
					   .offset = start,
					   .size = end - start,
					   .windows = windows };
}

/* The objects are copied now, since the next collection may be only a moment away. */
__noinline int send_window(__u64 gap_start, __u64 gap_size, __u64 now)
{
	__u64 samples =
		window_count < FIRST_WINDOWS ? SAMPLES_PER_FIRST_WINDOW : SAMPLES_PER_WINDOW;
	__u64 weight =
		thin_out(weigh(&window_rate, samples * source.interval, gap_size & -WORD, now));
	struct draft *draft = weight ? claim_draft(false) : NULL;

	if (!draft)
		return 0;

	struct task_struct *task = bpf_get_current_task_btf();
	struct window_record *sent = (struct window_record *)draft->bytes;
	struct allocation_window window = choose_window(gap_size);
	__u64 size = lesser(window.size + MAX_HEADER_SIZE, (gap_size & -WORD) - window.offset);
	void *ring = current_ring();

	fill_header(&sent->record, RECORD_SOURCE,
		    &(struct occasion){
			    .task = task, .process = key_of(task), .time = now, .weight = weight });
	sent->record.size = __builtin_offsetof(struct window_record, bytes) + size;
	sent->section = (struct section){ .kind = SECTION_SOURCE, .size = sizeof(window) + size };
	sent->window = window;
	window_count++;
	if (ring && !bpf_probe_read_user(sent->bytes, AT_MOST(size, sizeof(sent->bytes)),
					 (const void *)(gap_start + window.offset)))
		bpf_ringbuf_output(ring, sent, AT_MOST(sent->record.size, sizeof(*sent)),
				   BPF_RB_NO_WAKEUP);
	release_draft(draft);
	return 0;
}

SEC("?uprobe")
int note_allocation(struct user_registers *registers)
{
	if (!claim_thread_stack(registers))
		return 0;

	union uprobe_cookie cookie = { .bits = bpf_get_attach_cookie(registers) };
	struct allocation_hit hit = { .kind = cookie.kind, .arguments = arguments_in(registers) };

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
	if (!thread || !occasion.settings || cookie.exec_id != occasion.process.exec_id)
		return 0;
	if (thread->exec_id != occasion.process.exec_id)
		*thread = (struct allocating_thread){ .exec_id = occasion.process.exec_id };

	__u64 cpu_time = task->se.sum_exec_runtime;

	if (thread->stretch.pauses != cookie.pauses || !thread->stretch.started_at)
		start_stretch(thread, &hit, cookie.pauses, cpu_time);

	bool is_busy = is_too_frequent(thread, cpu_time);

	note_hit(&thread->allocators, &hit, &occasion.settings->probes);
	thread->missed += hit.missed;
	thread->stretch.bytes += hit.size + hit.unseen;
	thread->stretch.last_hit_at = cpu_time;
	send_window(hit.gap.start, hit.gap.end - hit.gap.start, occasion.time);
	occasion.weight = thin_out(
		weigh(&sample_rate, source.interval, hit.size + hit.unseen, occasion.time));
	if (!occasion.weight || !send_allocation(&occasion, &hit, thread, is_busy))
		return 0;
	thread->missed = 0;
	if (hit.sampled_at)
		*hit.sampled_at = occasion.time;
	return 0;
}

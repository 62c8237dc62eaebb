/* Sends a record of the current task, with its stack. Part of sampler.bpf.c. */
#pragma once

#include "bpf/go_stacks.bpf.h"
#include "bpf/signal_stack.bpf.h"

#define NANOSECONDS 1000000000ULL
#define MAX_PAYLOAD_PAGES                                                                          \
	((STACK_MAX_PAGES + STACK_TOP_PAGES + PROBED_PAGES + PAGES_PER_CALL - 1) /                 \
	 PAGES_PER_CALL * PAGES_PER_CALL)
#define USER_PRIVILEGE_LEVEL 3
#define ENDLESS (~0ULL)
#define YOUTH (2 * NANOSECONDS)
#define CHAIN_PAGES (CHAIN_MAX_FRAMES * sizeof(struct chain_link) / STACK_PAGE_SIZE)

const volatile bool frame_pointers_only = false;
const volatile __u64 wakeup_interval = 0;
const volatile bool waits_for_timer = false; /* user space wakes up by itself soon enough */
__u64 hurry_until = 0;
const volatile __u32 ring_count = 1;
const volatile __u64 ring_size = 0;

__u64 last_wakeup = 0;

struct ring {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, STACK_PAGE_SIZE);
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__uint(max_entries, MAX_RINGS);
	__type(key, __u32);
	__array(values, struct ring);
} rings SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct sample_counters);
} counters SEC(".maps");

/* How a record starts. It has no pointers, so that a global function can take it. */
struct heading {
	__u64 time;
	__u64 period;
	struct process_key process;
	struct table_stamp stamp;
	__u32 flags;
	__u32 probed_word;
};

struct sample {
	struct task_struct *task;
	struct process_settings *settings; /* NULL until user space knows the process */
	struct heading heading;
	struct stack_plan stack;
	__u64 object_size; /* these two are of an allocation */
	__u64 source;	/* the symbol with its class's name in HotSpot, and its allocator in V8 */
	__u64 ring_use; /* in bytes */
	__u32 v8_walk;	/* the number of the one that is claimed, or 0 */
	__u32 is_urgent;
	__u32 wakeup; /* the flag for the ring */
};

static __always_inline void copy_name(char *name, const struct task_struct *task)
{
	__builtin_memcpy(__builtin_assume_aligned(name, sizeof(__u64)),
			 __builtin_assume_aligned(task->comm, sizeof(__u64)), TASK_NAME_SIZE);
}

static __always_inline void fill_header(struct sample_event *event, const struct heading *heading,
					struct task_struct *task)
{
	struct task_struct *leader = task->group_leader;
	struct fs_struct *fs = task->fs;
	struct mount *root = (struct mount *)((char *)BPF_CORE_READ(fs, root.mnt) -
					      bpf_core_field_offset(struct mount, mnt));

	event->time = heading->time;
	event->period = heading->period;
	event->process = heading->process;
	event->flags = heading->flags;
	event->probed_word = heading->probed_word;
	event->stamp = heading->stamp;
	event->fork_stamp = heading->flags & SAMPLE_OF_NEW_PROCESS
				    ? find_fork_stamp(heading->process.pid)
				    : (struct table_stamp){ 0 };
	event->code_address = event->low_pages = event->top_pages = event->chain_depth = 0;
	event->stack_top = event->probed_frames = event->kernel_depth = 0;
	event->state = THREAD_RUNNING;
	event->tid = visible_id(task);
	event->inner_pid = innermost_pid(task);
	event->parent_pid = visible_pid(leader->real_parent);
	event->uid = task->cred->fsuid.val;
	event->start_stack = task->mm->start_stack;
	event->root_mount = BPF_CORE_READ(root, mnt_id);
	event->root_inode = fs->root.dentry->d_inode->i_ino;
	copy_name(event->process_name, leader);
	copy_name(event->thread_name, task);
	if (leader->flags & PF_FORKNOEXEC)
		event->flags |= SAMPLE_NEVER_EXECED;
	if (task->flags & PF_KTHREAD)
		event->flags |= SAMPLE_KERNEL_THREAD;
}

/* Global, so that the verifier checks it once and not for each size class. */
__noinline int fill_own_header(struct sample_event *event, const struct heading *heading)
{
	if (event && heading)
		fill_header(event, heading, bpf_get_current_task_btf());
	return 0;
}

static __always_inline void complete_heading(struct sample *sample)
{
	sample->heading.stamp = read_stamp(sample->settings);
	if (!sample->settings)
		sample->heading.flags |= SAMPLE_OF_NEW_PROCESS;
}

static __always_inline void note_kernel_depth(struct sample_event *event, long size)
{
	event->kernel_depth = size > 0 ? size / sizeof(__u64) : 0;
}

/* Read at once, since the class may be unloaded before user space gets to it. */
__noinline int copy_class_name(struct sample_event *event, const struct hotspot_probe *layout,
			       __u64 symbol)
{
	__u16 length = 0;

	if (!event || !layout)
		return 0;
	bpf_probe_read_user(&length, sizeof(length),
			    (const void *)(symbol + layout->symbol_length));

	__u64 size = length < CLASS_NAME_SIZE ? length : CLASS_NAME_SIZE - 1;

	bpf_probe_read_user(event->class_name, size, (const void *)(symbol + layout->symbol_text));
	event->class_name[size] = '\0';
	return 0;
}

/*
 * A new process may be gone in a moment, and its files and memory with it. A young one keeps
 * running new code, which has to be read before it exits.
 */
static __always_inline __u64 patience_with(const struct sample *sample)
{
	__u64 age = bpf_ktime_get_boot_ns() - sample->heading.process.start_time;

	if (!sample->settings || sample->is_urgent || age < NANOSECONDS / 10)
		return 0;
	if (age < YOUTH || sample->heading.time < hurry_until)
		return wakeup_interval / 5;
	return sample->settings->can_wait && waits_for_timer ? ENDLESS : wakeup_interval;
}

static __always_inline __u64 wakeup_flag(const struct sample *sample)
{
	__u64 patience = patience_with(sample);

	if (sample->heading.time - last_wakeup < patience &&
	    sample->ring_use < (patience == ENDLESS ? ring_size / 4 : ring_size / 8))
		return BPF_RB_NO_WAKEUP;
	last_wakeup = sample->heading.time;
	return BPF_RB_FORCE_WAKEUP;
}

__noinline int fill_stack_header(struct sample_event *event, const struct stack_plan *plan)
{
	if (!event || !plan)
		return 0;
	bpf_probe_read_kernel(&event->registers, sizeof(event->registers),
			      registers_of(bpf_get_current_task_btf()));
	adopt_plan(event, plan);
	if (!frame_pointers_only)
		copy_code_window(event);
	return 0;
}

/* The context is NULL for an allocation, which has no kernel frames. */
static __always_inline void describe_cause(struct sample_event *event,
					   struct bpf_perf_event_data *context,
					   const struct sample *sample)
{
	if (context && !(context->regs.cs & USER_PRIVILEGE_LEVEL)) {
		note_kernel_depth(event, bpf_get_stack(context, event->kernel_frames,
						       sizeof(event->kernel_frames), 0));
	} else if (!context && sample->settings) {
		event->allocation.object_size = sample->object_size;
		event->allocation.allocator = sample->source;
		copy_class_name(event, &sample->settings->probe.hotspot, sample->source);
	}
}

/* Inlined once for each size class, because a reservation's size must be a constant. */
static __always_inline bool send_sized(struct bpf_perf_event_data *context, struct sample *sample,
				       void *ring, const __u64 pages, bool walks_chain)
{
	struct sample_event *event =
		bpf_ringbuf_reserve(ring, sizeof(*event) + pages * STACK_PAGE_SIZE, 0);

	if (!event)
		return false;
	fill_own_header(event, &sample->heading);
	describe_cause(event, context, sample);
	if (pages)
		fill_stack_header(event, &sample->stack);
	if (!walks_chain)
		copy_stack(event, &sample->stack, pages);
	else if (pages == CHAIN_PAGES)
		walk_frame_pointers(event);
	bpf_ringbuf_submit(event, sample->wakeup);
	return true;
}

static __always_inline void degrade(struct sample *sample)
{
	sample->heading.flags |= SAMPLE_DEGRADED;
	if (sample->stack.low_pages > DEGRADED_STACK_PAGES)
		sample->stack.low_pages = DEGRADED_STACK_PAGES;
	sample->stack.top_pages = 0;
	sample->stack.probed_frames = 0;
}

static __always_inline bool send_stack(struct bpf_perf_event_data *context, struct sample *sample,
				       void *ring)
{
	__u64 pages =
		sample->stack.low_pages + sample->stack.top_pages + probed_pages(&sample->stack);

	/* Twice the pages is the most that a size class adds. */
	if (pages > DEGRADED_STACK_PAGES &&
	    sample->ring_use + 2 * pages * STACK_PAGE_SIZE > ring_size - ring_size / 8) {
		degrade(sample);
		pages = DEGRADED_STACK_PAGES;
	}
	if (pages <= 2)
		return send_sized(context, sample, ring, 2, false);
	if (pages <= 4)
		return send_sized(context, sample, ring, 4, false);
	if (pages <= 8)
		return send_sized(context, sample, ring, 8, false);
	if (pages <= 16)
		return send_sized(context, sample, ring, 16, false);
	if (pages <= 36)
		return send_sized(context, sample, ring, 36, false);
	return send_sized(context, sample, ring, MAX_PAYLOAD_PAGES, false);
}

static __always_inline void run_probe(struct sample *sample, const struct user_registers *registers)
{
	const struct runtime_probe *probe = &sample->settings->probe;
	struct stack_plan *plan = &sample->stack;

	if (probe->kind == PROBE_WORD &&
	    !bpf_probe_read_user(&sample->heading.probed_word, sizeof(__u32),
				 (const void *)probe->word_address))
		sample->heading.flags |= SAMPLE_HAS_PROBED_WORD;
	plan_second_stack(plan, registers->sp, registers->bp, probe);
	if (probe->kind == PROBE_GO_STACKS)
		plan_go_stacks(plan, sample->task, NULL, registers->sp, &probe->go);
	if (probe->kind != PROBE_V8_FRAMES)
		return;
	sample->v8_walk = claim_v8_walk();

	struct v8_walk *walk = find_v8_walk(sample->v8_walk);

	if (!walk)
		return;
	walk_v8_frames(walk, &probe->v8, registers, plan->top);
	plan->probed = (__u64)walk->frames;
	plan->probed_frames = walk->count;
	sample->is_urgent = walk->reader.has_new_function;
}

static __always_inline void *current_ring(void)
{
	__u32 index = bpf_get_smp_processor_id() / CPUS_PER_RING % ring_count;

	return bpf_map_lookup_elem(&rings, &index);
}

static __always_inline bool has_user_stack(struct task_struct *task)
{
	return !(task->flags & (PF_KTHREAD | PF_IO_WORKER)) && task->mm &&
	       !BPF_CORE_READ_BITFIELD(task, in_execve);
}

static __always_inline void count_samples(const struct sample *sample, __u64 samples,
					  bool were_sent)
{
	__u32 zero = 0;
	struct sample_counters *count = bpf_map_lookup_elem(&counters, &zero);

	if (!count)
		return;
	__sync_fetch_and_add(&count->taken, samples);
	__sync_fetch_and_add(&count->time_spent, bpf_ktime_get_ns() - sample->heading.time);
	if (!were_sent)
		__sync_fetch_and_add(&count->lost, samples);
}

static __always_inline bool send(struct bpf_perf_event_data *context, struct sample *sample,
				 bool walks_chain)
{
	struct task_struct *task = sample->task;
	void *ring = current_ring();
	const struct user_registers *registers = registers_of(task);

	if (!ring)
		return false;
	if (!has_user_stack(task))
		sample->heading.flags |= SAMPLE_NO_USER_STACK;

	bool has_stack = !(sample->heading.flags & (SAMPLE_NO_USER_STACK | SAMPLE_REMINDER));

	complete_heading(sample);
	if (has_stack)
		sample->stack.top = find_stack_top(task, registers->sp);
	if (has_stack && !walks_chain) {
		plan_stack_copy(&sample->stack, registers->sp);
		plan_own_signal_stacks(&sample->stack, registers->sp);
		if (sample->settings)
			run_probe(sample, registers);
	}
	sample->ring_use = bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA);
	sample->wakeup = wakeup_flag(sample);
	if (!has_stack)
		return send_sized(context, sample, ring, 0, false);
	if (walks_chain)
		return send_sized(context, sample, ring, CHAIN_PAGES, true);

	bool was_sent = send_stack(context, sample, ring);

	release_v8_walk(sample->v8_walk);
	return was_sent;
}

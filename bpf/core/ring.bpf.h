/* Fills in a record's header, sends it, and decides when user space is woken. */
#pragma once

#include "bpf/core/draft.bpf.h"
#include "bpf/core/process_settings.bpf.h"
#include "bpf/core/targets.bpf.h"

#define NO_WAKEUP (~0ULL)
#define NEW_PROCESS_AGE (NANOSECONDS / 10)
#define YOUNG_PROCESS_AGE (2 * NANOSECONDS)

const volatile struct source_config source = { .interval = 1 };
const volatile __u64 wakeup_interval = 0;
const volatile bool waits_for_timer = false; /* user space wakes up by itself soon enough */
const volatile __u32 ring_count = 1;
const volatile __u64 ring_size = 0;

struct source_state source_state = { 0 };
bool is_sampling = false;
__u64 hurry_until = 0;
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

/* What a source knows of a record before anything is copied. */
struct occasion {
	struct task_struct *task;
	struct process_settings *settings; /* NULL until user space knows the process */
	struct process_key process;
	__u64 time;
	__u64 weight;
	__u64 samples;
};

static __always_inline void *current_ring(void)
{
	__u32 index = bpf_get_smp_processor_id() / CPUS_PER_RING % ring_count;

	return bpf_map_lookup_elem(&rings, &index);
}

__noinline __u64 ring_use(void)
{
	void *ring = current_ring();

	return ring ? bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA) : 0;
}

/*
 * User space is behind when the ring is a quarter full. This gives 1 until then, and doubles with
 * each further sixteenth. A source can take that many times fewer samples, which weigh more.
 */
static __always_inline __u64 ring_pressure(void)
{
	__u64 sixteenths = ring_use() * 16 / ring_size;

	return sixteenths < 4 ? 1 : 2ULL << (sixteenths - 4);
}

static __always_inline void copy_name(char *name, const struct task_struct *task)
{
	if (has_task_helpers)
		__builtin_memcpy(__builtin_assume_aligned(name, sizeof(__u64)),
				 __builtin_assume_aligned(task->comm, sizeof(__u64)),
				 TASK_NAME_SIZE);
	else
		bpf_probe_read_kernel(name, TASK_NAME_SIZE, task->comm);
}

static __always_inline __u16 flags_of(struct task_struct *task)
{
	__u32 flags = TASK_READ(task, flags);
	__u64 lacks_user_stack =
		(flags & (PF_KTHREAD | PF_IO_WORKER)) || !TASK_READ(task, mm) ||
		(has_task_helpers ? BPF_CORE_READ_BITFIELD(task, in_execve)
				  : BPF_CORE_READ_BITFIELD_PROBED(task, in_execve));

	return lacks_user_stack * RECORD_NO_USER_STACK |
	       !!(TASK_READ(task, group_leader, flags) & PF_FORKNOEXEC) * RECORD_NEVER_EXECED |
	       !!(flags & PF_KTHREAD) * RECORD_KERNEL_THREAD;
}

static __always_inline void fill_header(struct record *record, enum record_type type,
					const struct occasion *occasion)
{
	struct task_struct *task = occasion->task;
	struct task_struct *leader = TASK_READ(task, group_leader);
	struct fs_struct *fs = TASK_READ(task, fs);
	struct mount *root = (struct mount *)((char *)BPF_CORE_READ(fs, root.mnt) -
					      bpf_core_field_offset(struct mount, mnt));

	record->size = sizeof(*record);
	record->type = type;
	record->flags = flags_of(task);
	record->time = occasion->time;
	record->weight = occasion->weight;
	record->samples = occasion->samples;
	record->process = occasion->process;
	record->stamp = read_stamp(occasion->settings);
	record->fork_stamp = occasion->settings ? (struct table_stamp){ 0 }
						: find_fork_stamp(occasion->process.pid);
	/* A thread runs on a little after its exit has freed its ids. Only the host's is left. */
	record->tid = own_level ? visible_id(task) : (__u32)TASK_READ(task, pid);
	record->inner_pid = innermost_pid(task);
	record->parent_pid = visible_pid(TASK_READ(leader, real_parent));
	record->uid = TASK_READ(task, cred, fsuid.val);
	record->start_stack = TASK_READ(task, mm, start_stack);
	record->root_mount = BPF_CORE_READ(root, mnt_id);
	record->root_inode = TASK_READ(fs, root.dentry, d_inode, i_ino);
	copy_name(record->process_name, leader);
	copy_name(record->thread_name, task);
}

/*
 * A new process may be gone in a moment, and its files and memory with it. A young one keeps
 * running new code, which has to be read before it exits.
 */
__noinline __u64 max_wakeup_delay(__u64 start_time, __u64 now, __u64 can_wait)
{
	__u64 age = bpf_ktime_get_boot_ns() - start_time;

	if (age < NEW_PROCESS_AGE)
		return 0;
	if (age < YOUNG_PROCESS_AGE || now < hurry_until)
		return wakeup_interval / 5;
	return can_wait && waits_for_timer ? NO_WAKEUP : wakeup_interval;
}

__noinline __u64 wakeup_flag_for_delay(__u64 now, __u64 delay)
{
	if (now - last_wakeup < delay &&
	    ring_use() < (delay == NO_WAKEUP ? ring_size / 4 : ring_size / 8))
		return BPF_RB_NO_WAKEUP;
	last_wakeup = now;
	return BPF_RB_FORCE_WAKEUP;
}

static __always_inline __u64 wakeup_flag(const struct record *record,
					 const struct process_settings *known, __u64 is_urgent)
{
	__u64 delay = is_urgent || !known ? 0
					  : max_wakeup_delay(record->process.start_time,
							     record->time, known->can_wait);

	return wakeup_flag_for_delay(record->time, delay);
}

static __always_inline void announce_process(const struct occasion *occasion)
{
	void *ring = current_ring();
	struct record *record = ring ? bpf_ringbuf_reserve(ring, sizeof(*record), 0) : NULL;

	if (!record)
		return;
	fill_header(record, RECORD_PROCESS_SEEN, occasion);
	bpf_ringbuf_submit(record, wakeup_flag(record, occasion->settings, false));
}

static __always_inline struct sample_counters *own_counters(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&counters, &zero);
}

static __always_inline void count_samples(const struct occasion *occasion, bool were_sent)
{
	struct sample_counters *count = own_counters();

	if (!count)
		return;
	__sync_fetch_and_add(&count->taken, occasion->samples);
	__sync_fetch_and_add(&count->time_spent, bpf_ktime_get_ns() - occasion->time);
	if (!were_sent)
		__sync_fetch_and_add(&count->lost, occasion->samples);
}

/* NULL if there is no draft to be had, and the sample has then been counted as lost. */
static __always_inline struct draft *begin_sample(const struct occasion *occasion, bool may_sleep)
{
	struct draft *draft = claim_draft(may_sleep);

	if (!draft) {
		count_samples(occasion, false);
		return NULL;
	}
	draft->is_urgent = draft->lacks_reads = draft->safe_area.end = draft->stack.top = 0;
	fill_header(&draft->record, RECORD_SAMPLE, occasion);
	return draft;
}

/* Counts the sample, and gives the draft back. False if the ring had no room. */
static __always_inline bool send_sample(struct draft *draft, const struct occasion *occasion,
					bool may_wake)
{
	__u64 wakeup = may_wake ? wakeup_flag(&draft->record, occasion->settings, draft->is_urgent)
				: BPF_RB_NO_WAKEUP;
	void *ring = current_ring();
	bool was_sent =
		ring && !bpf_ringbuf_output(ring, draft->bytes,
					    AT_MOST(draft->record.size, MAX_RECORD_SIZE), wakeup);

	release_draft(draft);
	count_samples(occasion, was_sent);
	return was_sent;
}

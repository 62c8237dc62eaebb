/* Samples the threads that are off their CPUs, from jitprof's own thread, which may sleep. */
#pragma once

#include "bpf/abi/wall.h"
#include "bpf/source/snapshot.bpf.h"

/* A sample stays true for as long as all of this does. */
struct sampled_thread {
	__u64 switches;
	__u64 epoch;
	__u64 table_id;
	__u32 active_probes;
	__u32 state;
	struct process_key process;
	__u32 tid;
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct sampled_thread);
} sampled_threads SEC(".maps");

static __always_inline struct scan *current_scan(void)
{
	return (struct scan *)&source_state;
}

static __always_inline __u64 switches_of(const struct task_struct *task)
{
	return task->nvcsw + task->nivcsw;
}

/* Kernels differ in the field's width. */
static __always_inline bool is_on_cpu(const struct task_struct *task)
{
	return BPF_CORE_READ_BITFIELD(task, on_cpu);
}

static __always_inline bool has_run_since(const struct task_struct *task, __u64 switches)
{
	return is_on_cpu(task) || switches_of(task) != switches;
}

static __always_inline enum thread_state state_of(struct task_struct *task)
{
	__u32 state = task->__state;

	if (!state)
		return THREAD_RUNNABLE;
	if ((state & (TASK_UNINTERRUPTIBLE | TASK_NOLOAD)) == TASK_UNINTERRUPTIBLE)
		return THREAD_IN_IO;
	return BPF_CORE_READ_BITFIELD(task, in_iowait) ? THREAD_IN_IO : THREAD_SLEEPING;
}

/* The CPU sampler accounts for such a thread, but for the time that the scans take from it. */
static __always_inline bool was_displaced_by_scan(const struct task_struct *task)
{
	return task->thread_info.cpu == bpf_get_smp_processor_id() &&
	       task->sched_info.last_queued == bpf_get_current_task_btf()->sched_info.last_arrival;
}

/* False unless user space has got a sample that can be repeated. */
static __always_inline bool send_thread(struct occasion *occasion, const struct sampled_thread *now)
{
	struct task_struct *task = occasion->task;
	struct draft *draft = begin_sample(occasion, true);

	if (!draft)
		return false;
	*(__u32 *)add_section(draft, SECTION_SOURCE, sizeof(__u32)) = now->state;

	__u32 sound_size = draft->record.size;

	add_kernel_stack(draft,
			 bpf_get_task_stack(task, next_section(draft), KERNEL_STACK_SIZE, 0));
	read_registers(draft, task);
	if (has_run_since(task, now->switches)) {
		draft->registers.pc = 0;
		draft->record.flags &= ~RECORD_KERNEL_STACK_CUT;
	} else {
		sound_size = draft->record.size;
		add_user_stack(draft, task, task);
	}
	/* The time still counts for its state, but what was copied since is of no single instant.
	 */
	if (has_run_since(task, now->switches)) {
		draft->record.size = sound_size;
		draft->record.flags &= ~RECORD_DEGRADED;
		draft->record.flags |= RECORD_HAS_WOKEN;
		add_registers(draft);
	}

	if (draft->lacks_reads & LACKS_LOCK && current_scan()->pause == PAUSE_ALLOWED) {
		current_scan()->pause = PAUSE_WANTED;
		release_draft(draft);
		return false;
	}

	bool is_complete = !draft->lacks_reads;

	return send_sample(draft, occasion, false) && is_complete;
}

/* Reading the ids is a quarter of a visit's cost, and they change only while the thread runs. */
static __always_inline struct sampled_thread look_at(struct task_struct *task,
						     const struct sampled_thread *last)
{
	struct sampled_thread now = { .switches = switches_of(task),
				      .epoch = current_scan()->epoch,
				      .state = state_of(task) };

	if (last && last->tid && last->switches == now.switches) {
		now.process = last->process;
		now.tid = last->tid;
	} else {
		now.process = key_of(task);
		now.tid = visible_id(task);
	}
	return now;
}

static __always_inline bool is_unchanged(const struct sampled_thread *last,
					 const struct sampled_thread *now)
{
	return last && last->switches == now->switches && last->epoch == now->epoch &&
	       last->state == now->state && last->table_id == now->table_id &&
	       last->active_probes == now->active_probes;
}

/* Returns 1 to be called for the same thread again, once the ring has been drained or after a
 * pause. */
SEC("?iter.s/task")
int visit_thread(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct scan *scan = current_scan();

	if (!task || is_on_cpu(task) || task->exit_state)
		return 0;

	struct sampled_thread *last = bpf_task_storage_get(&sampled_threads, task, NULL, 0);
	struct sampled_thread now = look_at(task, last);
	struct occasion occasion = { .task = task, .process = now.process, .weight = scan->weight };
	struct repeat repeat = { .pid = now.process.pid, .tid = now.tid };

	if (!repeat.pid || (scan->pid && repeat.pid != scan->pid) || !is_target(task, repeat.pid))
		return 0;
	occasion.settings = bpf_map_lookup_elem(&settings, &occasion.process);
	if (occasion.settings) {
		now.table_id = occasion.settings->table_id;
		now.active_probes = occasion.settings->probes.active;
	}
	if (now.state == THREAD_RUNNABLE && was_displaced_by_scan(task))
		occasion.weight = scan->own_weight;
	if (scan->number == 1 ? repeat.tid != repeat.pid
			      : (occasion.settings && occasion.settings->ignored) ||
					!occasion.weight || !(source.option >> now.state & 1))
		return 0;
	if (is_unchanged(last, &now)) {
		bpf_seq_write(context->meta->seq, &repeat, sizeof(repeat));
		return 0;
	}
	if ((ring_use() > ring_size / 2 && !scan->has_drained) || scan->pause == PAUSE_WANTED)
		return 1;
	scan->has_drained = false;
	occasion.time = bpf_ktime_get_ns();
	occasion.samples = occasion.weight / source.interval;
	if (scan->number == 1)
		announce_process(&occasion);
	else if (send_thread(&occasion, &now) &&
		 (last = bpf_task_storage_get(&sampled_threads, task, NULL,
					      BPF_LOCAL_STORAGE_GET_F_CREATE)))
		*last = now;
	return scan->pause == PAUSE_WANTED ? 1 : 0;
}

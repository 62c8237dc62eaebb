/* Which tasks belong to the target. */
#pragma once

#include "bpf/abi/settings.h"
#include "bpf/base/base.bpf.h"

#define MAX_CGROUP_DEPTH 256

const volatile enum target_scope scope = SCOPE_PROCESSES;

/* Set by identify_loader before sampling starts. */
__u64 own_namespace = 0;
__u32 own_level = 0;
__u64 loaded_at = 0; /* CLOCK_BOOTTIME */

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1 << 16);
	__type(key, __u32);
	__type(value, __u32);
} targets SEC(".maps");

/* Tearing down a large heap takes real time, and may come after the exit hook. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1024);
	__type(key, __u32);
	__type(value, __u64);
} exiting_targets SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_CGROUP_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} target_cgroup SEC(".maps");

__u64 target_cgroup_id = 0;
__u64 descendants_missed = 0;
__u64 target_changes =
	0; /* listing the map takes a tenth of a millisecond, so this tells when to */

static __always_inline struct upid upid_at(const struct pid *pid, __u32 level)
{
	/* A narrow type, since Linux 6.1 has to see a bound. */
	__u16 offset = bpf_core_field_offset(struct pid, numbers) +
		       level * bpf_core_type_size(struct upid);
	struct upid upid;

	bpf_probe_read_kernel(&upid, sizeof(upid), (const char *)pid + offset);
	return upid;
}

/* The id as jitprof sees it, or 0 if it is in no namespace at or below jitprof's. */
static __always_inline __u32 visible_number(const struct pid *pid, __u32 level)
{
	struct upid upid = upid_at(pid, own_level);

	return level >= own_level && (__u64)upid.ns == own_namespace ? upid.nr : 0;
}

/* From here on, a task is from current_task or the iterator, as TASK_READ needs. */
static __always_inline __u32 visible_id(struct task_struct *task)
{
	const struct pid *pid = TASK_READ(task, thread_pid);

	return visible_number(pid, TASK_READ(pid, level));
}

static __always_inline __u32 visible_pid(struct task_struct *task)
{
	return visible_id(TASK_READ(task, group_leader));
}

static __always_inline __u32 innermost_pid(struct task_struct *task)
{
	const struct pid *pid = TASK_READ(task, group_leader, thread_pid);

	return upid_at(pid, TASK_READ(pid, level)).nr;
}

static __always_inline __u64 start_time_of(struct task_struct *task)
{
	struct task_struct *leader = TASK_READ(task, group_leader);

	if (bpf_core_field_exists(leader->start_boottime))
		return TASK_READ(leader, start_boottime);
	return TASK_READ(leader, real_start_time);
}

static __always_inline __u64 exec_id_of(struct task_struct *task)
{
	if (bpf_core_field_exists(struct task_struct_rh, self_exec_id))
		return BPF_CORE_READ(task, task_struct_rh, self_exec_id);
	return TASK_READ(task, self_exec_id);
}

static __always_inline struct process_key key_of(struct task_struct *task)
{
	return (struct process_key){
		.start_time = start_time_of(task),
		.pid = visible_pid(task),
		.exec_id = exec_id_of(task),
	};
}

static __always_inline bool add_target(__u32 pid)
{
	__u32 start = TARGET_NOW;
	bool was_added = !bpf_map_update_elem(&targets, &pid, &start, BPF_ANY);

	__sync_fetch_and_add(&target_changes, was_added);
	return was_added;
}

/*
 * follow_fork can miss a child: the map may be full, and where the program can be preempted, the
 * kernel skips it for other forks on that CPU meanwhile. So the child is looked for again.
 */
static __always_inline bool adopt_missed_child(struct task_struct *task, __u32 pid)
{
	struct task_struct *leader = TASK_READ(task, group_leader);

	if (start_time_of(task) < loaded_at)
		return false;

	__u32 parent = visible_pid(TASK_READ(leader, real_parent));

	if (!bpf_map_lookup_elem(&targets, &parent))
		return false;
	return add_target(pid);
}

static __always_inline bool is_listed(struct task_struct *task, __u32 pid)
{
	__u32 *start = bpf_map_lookup_elem(&targets, &pid);

	if (start)
		return *start == TARGET_NOW ||
		       !(TASK_READ(task, group_leader, flags) & PF_FORKNOEXEC);
	if (!(TASK_READ(task, flags) & PF_EXITING))
		return adopt_missed_child(task, pid);

	__u64 *start_time = bpf_map_lookup_elem(&exiting_targets, &pid);

	return start_time && *start_time == start_time_of(task);
}

static __always_inline bool is_current_a_target(struct task_struct *task, __u32 pid)
{
	if (scope == SCOPE_CGROUP)
		return bpf_current_task_under_cgroup(&target_cgroup, 0) == 1;
	return scope == SCOPE_ALL || is_listed(task, pid);
}

/* Stops at the target, or with NULL above the root. */
static long climb_cgroups(__u32 level __attribute__((unused)), struct cgroup **cgroup)
{
	struct cgroup *current = *cgroup;

	if (!current || BPF_CORE_READ(current, kn, id) == target_cgroup_id)
		return true;
	*cgroup = BPF_CORE_READ(current, self.parent, cgroup);
	return false;
}

static __always_inline bool is_target(struct task_struct *task, __u32 pid)
{
	if (scope != SCOPE_CGROUP)
		return scope == SCOPE_ALL || is_listed(task, pid);

	struct cgroup *cgroup = BPF_CORE_READ(task, cgroups, dfl_cgrp);

	return bpf_loop(MAX_CGROUP_DEPTH, climb_cgroups, &cgroup, 0) < MAX_CGROUP_DEPTH && cgroup;
}

static __always_inline void inherit_target(__u32 parent, __u32 child)
{
	if (!bpf_map_lookup_elem(&targets, &parent) && !adopt_missed_child(current_task(), parent))
		bpf_map_delete_elem(&targets, &child);
	else if (!add_target(child))
		__sync_fetch_and_add(&descendants_missed, 1);
}

SEC("raw_tp/sched_process_exit")
int follow_exit(void *context __attribute__((unused)))
{
	struct task_struct *task = current_task();
	__u32 pid = visible_pid(task);

	if (TASK_READ(task, signal, live.counter) || !bpf_map_lookup_elem(&targets, &pid))
		return 0;

	__u64 start_time = start_time_of(task);

	bpf_map_update_elem(&exiting_targets, &pid, &start_time, BPF_ANY);
	bpf_map_delete_elem(&targets, &pid);
	__sync_fetch_and_add(&target_changes, 1);
	return 0;
}

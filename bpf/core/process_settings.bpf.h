/* What user space has said of each process. A perf map has no times, so its length stands in. */
#pragma once

#include "bpf/abi/records.h"
#include "bpf/core/targets.bpf.h"

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1 << 14);
	__type(key, struct process_key);
	__type(value, struct process_settings);
} settings SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 4096);
	__type(key, __u32);
	__type(value, struct table_stamp);
} fork_stamps SEC(".maps");

static __always_inline struct table_stamp read_stamp(const struct process_settings *known)
{
	struct inode *inode = known ? (struct inode *)known->table_inode : NULL;

	if (!inode)
		return (struct table_stamp){ 0 };
	return (struct table_stamp){ BPF_CORE_READ(inode, i_size), known->table_id };
}

static __always_inline void note_fork_stamp(const struct process_key *parent, __u32 child)
{
	struct table_stamp stamp = read_stamp(bpf_map_lookup_elem(&settings, parent));

	if (stamp.table_id)
		bpf_map_update_elem(&fork_stamps, &child, &stamp, BPF_ANY);
	else
		bpf_map_delete_elem(&fork_stamps, &child);
}

static __always_inline struct table_stamp find_fork_stamp(__u32 pid)
{
	const struct table_stamp *stamp = bpf_map_lookup_elem(&fork_stamps, &pid);

	return stamp ? *stamp : (struct table_stamp){ 0 };
}

SEC("raw_tp/sched_process_fork")
int follow_fork(struct bpf_raw_tracepoint_args *context)
{
	struct process_key parent = key_of(current_task());
	struct task_struct *new_task = (struct task_struct *)context->args[1];
	const struct pid *pid = BPF_CORE_READ(new_task, group_leader, thread_pid);
	__u32 child = visible_number(pid, BPF_CORE_READ(pid, level));

	if (!child || child == parent.pid)
		return 0;
	if (scope == SCOPE_PROCESSES)
		inherit_target(parent.pid, child);
	note_fork_stamp(&parent, child);
	return 0;
}

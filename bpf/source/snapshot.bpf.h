/* Adds a thread's stacks to a sample, in the same way for every source. */
#pragma once

#include "bpf/core/ring.bpf.h"
#include "bpf/runtime/probes.bpf.h"

#define KERNEL_STACK_SIZE (KERNEL_MAX_FRAMES * WORD)
#define ROOM_FOR_PROBES (2 * STACK_PAGE_SIZE)

const volatile bool frame_pointers_only = false;
const volatile __u64 max_kernel_depth = KERNEL_MAX_FRAMES;

/* Takes what a helper has said after it has put the frames at next_section. */
static __always_inline void add_kernel_stack(struct draft *draft, long size)
{
	if (size <= 0)
		return;
	add_section(draft, SECTION_KERNEL_STACK, size);
	/* The kernel does not tell a stack that just fits from one that it has cut. */
	if (size / WORD >= max_kernel_depth)
		draft->record.flags |= RECORD_KERNEL_STACK_CUT;
}

static __always_inline void read_registers(struct draft *draft, struct task_struct *task)
{
	bpf_probe_read_kernel(&draft->registers, sizeof(draft->registers), saved_registers(task));
}

static __always_inline void add_registers(struct draft *draft)
{
	struct thread_section *thread =
		add_section(draft, SECTION_REGISTERS, sizeof(*thread) + sizeof(draft->registers));

	thread->stack_top = draft->stack.top;
	bpf_probe_read_kernel(thread->registers, sizeof(draft->registers), &draft->registers);
}

/* An eighth of the ring is kept for degraded samples. */
static __always_inline __u64 room_for_stack(void)
{
	__u64 limit = ring_size - ring_size / 8;

	return limit - lesser(limit, ring_use() + ROOM_FOR_PROBES);
}

/*
 * Until user space has seen a record of a process, it knows no more of its key than the pid. A
 * forked child has its parent's memory, so its parent's probes serve it until then.
 */
static __always_inline const struct process_settings *first_settings(const struct draft *draft,
								     __u64 parent_start_time)
{
	const struct record *record = &draft->record;
	struct process_key key = { .pid = record->process.pid };
	const struct process_settings *found = bpf_map_lookup_elem(&settings, &key);

	if (found || !(record->flags & RECORD_NEVER_EXECED))
		return found;
	key.pid = record->parent_pid;
	found = bpf_map_lookup_elem(&settings, &key);
	if (found)
		return found;
	key.start_time = parent_start_time;
	key.exec_id = record->process.exec_id;
	return bpf_map_lookup_elem(&settings, &key);
}

static __always_inline void copy_probes(struct draft *draft, const struct process_settings *known)
{
	draft->probes.active = 0;
	if (known && known->probes.active >> PROBE_PLAN & 1)
		bpf_probe_read_kernel(&draft->probes, sizeof(draft->probes), &known->probes);
	else if (known)
		bpf_probe_read_kernel(&draft->probes,
				      __builtin_offsetof(struct probe_configs, plan),
				      &known->probes);
}

/* With the probes in the draft, the verifier has one path to follow however they were found. */
__noinline int choose_probes(__u32 draft_index, __u64 parent_start_time)
{
	struct draft *draft = find_draft(draft_index);

	if (!draft)
		return 0;

	const struct process_settings *known =
		bpf_map_lookup_elem(&settings, &draft->record.process);

	copy_probes(draft, known ? known : first_settings(draft, parent_start_time));
	return 0;
}

static __always_inline void copy_user_stack(struct draft *draft, struct task_struct *task,
					    struct task_struct *remote)
{
	choose_probes(draft->index, start_time_of(TASK_READ(task, real_parent)));
	plan_stack_copy(&draft->stack, draft->registers.sp,
			find_stack_top(task, draft->registers.sp));
	if (frame_pointers_only) {
		walk_frame_pointers(draft, remote);
	} else {
		plan_signal_stacks(draft, task, remote);
		probe_before_copy(draft, task, remote);
		copy_code(draft, remote);
		copy_stack(draft, remote, room_for_stack());
	}
}

/* A chain of calls has 512 bytes of stack in all, so this frame is not kept while probes run. */
__noinline int copy_own_user_stack(__u32 draft_index)
{
	struct draft *draft = find_draft(draft_index);

	if (draft)
		copy_user_stack(draft, current_task(), NULL);
	return 0;
}

/* After read_registers. */
static __always_inline void add_user_stack(struct draft *draft, struct task_struct *task,
					   struct task_struct *remote)
{
	if (draft->record.flags & RECORD_NO_USER_STACK)
		return;
	if (remote)
		copy_user_stack(draft, task, remote);
	else
		copy_own_user_stack(draft->index);
	if (!frame_pointers_only)
		probe_after_copy(draft, task, remote, room_for_stack());
	add_registers(draft);
}

/* Global, so that the verifier checks it once and not on each path that leads to it. */
__noinline int add_own_user_stack(__u32 draft_index)
{
	struct draft *draft = find_draft(draft_index);
	struct task_struct *task = current_task();

	if (!draft)
		return 0;
	read_registers(draft, task);
	add_user_stack(draft, task, NULL);
	return 0;
}

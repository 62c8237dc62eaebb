/* Takes the stack of each object that a runtime samples for -e heap, unless the runtime tells it.
 */
#pragma once

#include "bpf/runtime/v8/heap_sampler.bpf.h"
#include "bpf/source/alloc.bpf.h"

#define USER_SIGNAL 10 /* SIGUSR1 */

SEC("?uprobe")
int note_heap_sample(struct user_registers *registers)
{
	if (!claim_thread_stack(registers) || !is_sampling)
		return 0;

	struct task_struct *task = bpf_get_current_task_btf();
	struct heap_sample sample = read_v8_heap_sample(arguments_in(registers));
	struct occasion occasion = { .task = task,
				     .process = key_of(task),
				     .time = bpf_ktime_get_ns(),
				     .samples = 1,
				     .weight = sample.size };

	/* Another thread has another heap, whose sampler is not jitprof's. */
	if (task != task->group_leader)
		return 0;
	occasion.settings = bpf_map_lookup_elem(&settings, &occasion.process);

	struct draft *draft = begin_sample(&occasion, false);

	if (!draft)
		return 0;
	*(struct heap_sample *)open_section(draft, SECTION_SOURCE) = sample;
	draft->record.size += sizeof(sample);
	close_section(draft);
	add_own_user_stack(draft->index);
	send_sample(draft, &occasion, true);
	return 0;
}

/* /proc tells whether a signal has a handler, but not which. */
SEC("?iter/task")
int list_signal_actions(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;

	if (!task || task != task->group_leader)
		return 0;

	struct signal_action action = { .pid = visible_pid(task) };

	if (!action.pid || !is_target(task, action.pid))
		return 0;
	action.handler = (__u64)BPF_CORE_READ(task, sighand, action[USER_SIGNAL - 1].sa.sa_handler);
	action.flags = BPF_CORE_READ(task, sighand, action[USER_SIGNAL - 1].sa.sa_flags);
	bpf_seq_write(context->meta->seq, &action, sizeof(action));
	return 0;
}

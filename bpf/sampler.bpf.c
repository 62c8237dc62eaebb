/* The one BPF object. take_sample, or take_chain, runs at each perf event overflow. */
#include <linux/bpf.h>
#include <linux/bpf_perf_event.h>
#include <stdbool.h>

#include "vmlinux/vmlinux.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "bpf/events.h"
#include "bpf/stack_copy.bpf.h"
#include "bpf/stamps.bpf.h"
#include "bpf/targets.bpf.h"
#include "bpf/v8_functions.bpf.h"

#include "bpf/v8_frames.bpf.h"

#include "bpf/questions.bpf.h"
#include "bpf/records.bpf.h"
#include "bpf/v8_objects.bpf.h"

#include "bpf/v8_allocators.bpf.h"

#include "bpf/allocations.bpf.h"
#include "bpf/event_rate.bpf.h"
#include "bpf/off_cpu.bpf.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

/* Where running threads are not what is sampled, the event only finds the processes. */
const volatile bool only_reminds = false;

static __always_inline int sample_current(struct bpf_perf_event_data *context, bool walks_chain)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct sample sample = { .task = task, .heading.process = key_of(task) };

	if (!sample.heading.process.pid || !is_current_a_target(task, sample.heading.process.pid))
		return 0;
	sample.heading.time = bpf_ktime_get_ns();
	sample.heading.period = context->sample_period;
	sample.heading.flags = only_reminds ? SAMPLE_REMINDER : 0;
	sample.settings = bpf_map_lookup_elem(&settings, &sample.heading.process);
	if (sample.settings && sample.settings->ignored) {
		/* A perf map can appear with no new mapping to announce it. */
		if (sample.heading.time - sample.settings->reminded_at < NANOSECONDS)
			return 0;
		sample.settings->reminded_at = sample.heading.time;
		sample.heading.flags = SAMPLE_REMINDER;
	} else if (event_interval) {
		sample.heading.period = weigh_event(sample.heading.time);
		if (!sample.heading.period)
			return 0;
	}

	bool was_sent = send(context, &sample, walks_chain);

	if (!(sample.heading.flags & SAMPLE_REMINDER))
		count_samples(&sample, 1, was_sent);
	return 0;
}

/* One of these two is loaded: even dead code costs the verifier time. */
SEC("?perf_event")
int take_sample(struct bpf_perf_event_data *context)
{
	return sample_current(context, false);
}

SEC("?perf_event")
int take_chain(struct bpf_perf_event_data *context)
{
	return sample_current(context, true);
}

SEC("raw_tp/sched_process_fork")
int follow_fork(struct bpf_raw_tracepoint_args *context)
{
	struct process_key parent = key_of(bpf_get_current_task_btf());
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

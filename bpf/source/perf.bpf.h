/* Samples the current thread at each overflow of a perf event. */
#pragma once

#include "bpf/source/event_rate.bpf.h"
#include "bpf/source/snapshot.bpf.h"
#include "bpf/source/throttle.bpf.h"

SEC("perf_event")
int take_sample(struct bpf_perf_event_data *context)
{
	struct task_struct *task = current_task();
	struct occasion occasion = { .task = task, .process = key_of(task) };

	if (!occasion.process.pid || !is_current_a_target(task, occasion.process.pid))
		return 0;
	occasion.time = bpf_ktime_get_ns();
	occasion.settings = bpf_map_lookup_elem(&settings, &occasion.process);

	bool is_ignored = occasion.settings && occasion.settings->ignored;

	/* A perf map can appear with no new mapping to announce it. */
	if (is_ignored && occasion.time - occasion.settings->announced_at < NANOSECONDS)
		return 0;
	if (is_ignored)
		occasion.settings->announced_at = occasion.time;
	if (is_ignored || source.discovery_only) {
		announce_process(&occasion);
		return 0;
	}

	__u64 pages = cost_in_pages(task);

	occasion.weight = source.thins_events ? weigh_event(occasion.time) : context->sample_period;
	occasion.samples = occasion.weight ? throttle(occasion.settings, pages) : 0;
	occasion.weight *= occasion.samples;
	/* At high rates, Linux 7.3 now and then has one tick of a clock stand for several. */
	if (source.option && context->sample_period > source.interval)
		occasion.samples *= context->sample_period / source.interval;

	struct draft *draft = occasion.samples ? begin_sample(&occasion, false) : NULL;

	if (!draft)
		return 0;
	if (has_interrupted_kernel(context))
		add_kernel_stack(draft,
				 bpf_get_stack(context, next_section(draft), KERNEL_STACK_SIZE, 0));
	add_own_user_stack(draft->index);
	send_sample(draft, &occasion, true);
	note_cost(&occasion, pages);
	return 0;
}

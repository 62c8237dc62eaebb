/*
 * Keeps the sampler from taking more than a twentieth of a thread's time. A sample's cost follows
 * the depth of its stack, so under a deep one only every Nth overflow is taken, and it counts N
 * times. N is known before the sample, so the shares stay right.
 */
#pragma once

#include "bpf/core/ring.bpf.h"
#include "bpf/core/stack_copy.bpf.h"

#define COST_FACTOR 20
#define FIXED_COST_IN_PAGES 4
#define MAX_THROTTLING 1000
#define LARGE_SAMPLE_PAGES 32
#define MAX_PRESSURE 16
#define WHOLE_TURN (1ULL << 32)

/* Each CPU's progress toward WHOLE_TURN. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u64);
} turns SEC(".maps");

static __always_inline __u64 cost_in_pages(struct task_struct *task)
{
	__u64 sp = user_sp(task);
	__u64 top = find_stack_top(task, sp);
	__u64 size = top ? top - sp : FOREIGN_STACK_SIZE;

	return lesser(size / STACK_PAGE_SIZE, ALL_STACK_PAGES) + FIXED_COST_IN_PAGES;
}

/* How many overflows this one is to stand for, or 0 to pass it over. */
__noinline __u64 turns_to_count(__u64 page_cost, __u64 pages)
{
	__u32 key = 0;
	__u64 *progress = bpf_map_lookup_elem(&turns, &key);

	if (!progress)
		return 1;

	__u64 factor =
		lesser(page_cost * pages * COST_FACTOR / source.interval + 1, MAX_THROTTLING);

	/* A few large samples fill the ring in the time that user space may wait for a CPU. */
	if (pages >= LARGE_SAMPLE_PAGES)
		factor *= lesser(ring_pressure(), MAX_PRESSURE);
	*progress += WHOLE_TURN / factor;
	if (*progress < WHOLE_TURN)
		return 0;
	*progress -= WHOLE_TURN;
	return factor;
}

static __always_inline __u64 throttle(const struct process_settings *known, __u64 pages)
{
	return known ? turns_to_count(known->page_cost, pages) : 1;
}

/* A slow mean, on which one sample that lost its CPU to a hypervisor has little effect. */
static __always_inline void note_cost(const struct occasion *occasion, __u64 pages)
{
	struct process_settings *known = occasion->settings;
	struct sample_counters *count = own_counters();

	if (!known || !count)
		return;

	__u64 cost = (bpf_ktime_get_ns() - occasion->time) / pages;

	known->page_cost = (known->page_cost * 15 + lesser(cost, known->page_cost * 2 + 1000)) / 16;
	__sync_fetch_and_add(&count->passed_over, occasion->samples - 1);
}

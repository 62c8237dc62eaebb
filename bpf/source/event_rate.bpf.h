/*
 * Chooses which of the kernel's counted events become samples. In the kernel's own frequency mode,
 * a software event's sample has the weight of the events after it, so a burst swallows what
 * follows.
 */
#pragma once

#include "bpf/core/ring.bpf.h"

#define SAMPLES_IN_EVENT_WINDOW 4
#define WHOLE_SAMPLE (1ULL << 32)

struct event_window {
	__u64 started_at;
	__u64 events;
	__u64 earlier_events; /* in the window before */
	__u64 progress;	      /* toward WHOLE_SAMPLE */
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct event_window);
} event_windows SEC(".maps");

/*
 * Gives the event's weight, or 0 to pass it over. Each window starts at a random point, so an event
 * of weight N is taken once in N times, whatever the rhythm of the program.
 */
static __always_inline __u64 weigh_event(__u64 now)
{
	__u32 key = 0;
	struct event_window *window = bpf_map_lookup_elem(&event_windows, &key);
	__u64 length = source.interval * SAMPLES_IN_EVENT_WINDOW;

	if (!window)
		return 0;
	if (now - window->started_at >= length) {
		window->earlier_events = now - window->started_at < 2 * length ? window->events : 0;
		window->started_at = now;
		window->events = 0;
		window->progress = bpf_get_prandom_u32();
	}

	__u64 events =
		window->events > window->earlier_events ? window->events : window->earlier_events;
	__u64 weight = events / SAMPLES_IN_EVENT_WINDOW + 1;

	window->events++;
	window->progress += WHOLE_SAMPLE / weight;
	if (window->progress < WHOLE_SAMPLE)
		return 0;
	window->progress -= WHOLE_SAMPLE;
	return weight;
}

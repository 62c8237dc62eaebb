/* The perf events that can drive sampling. */
#pragma once

#include <linux/perf_event.h>

#include "resolve/base/base.h"

/* In the last two, the perf event is only a part of the work. */
enum sampling_mode {
	MODE_PERF_EVENT,
	MODE_WALL,
	MODE_ALLOCATIONS,
};

struct perf_event_kind {
	const char *name;
	enum sampling_mode mode;
	uint32_t type;
	uint64_t config;
};

/* NULL for an unknown name. */
const struct perf_event_kind *perf_event_kind_find(const char *name);
char *perf_event_kind_names(void);

/* Its periods are nanoseconds of CPU time. */
bool perf_event_kind_is_clock(const struct perf_event_kind *kind);

/* BPF sees each of its events, and chooses the samples. */
bool perf_event_kind_is_thinned(const struct perf_event_kind *kind);

/* Each gives a descriptor, or -1 with errno set. */
int perf_event_open_on_cpu(struct perf_event_attr *attributes, int cpu);
int perf_event_open_sampling(const struct perf_event_kind *kind, uint32_t frequency, int cpu);

/* Explains why perf_event_open_sampling failed. Returns false. */
bool perf_event_explain(const struct perf_event_kind *kind, uint32_t frequency, int number,
			GError **error);

/* Opens the perf events that drive sampling. */
#pragma once

#include <linux/perf_event.h>

#include "resolve/base/base.h"

struct perf_event_spec {
	const char *name;
	uint32_t type;
	uint64_t config;
	uint32_t frequency;
	bool takes_every_event; /* whatever the frequency */
};

/* Each gives a descriptor, or -1 with errno set. */
int perf_event_open_on_cpu(struct perf_event_attr *attributes, int cpu);
int perf_event_open_sampling(const struct perf_event_spec *spec, int cpu);

/* Explains why perf_event_open_sampling failed. Returns false. */
bool perf_event_explain(const struct perf_event_spec *spec, int number, GError **error);

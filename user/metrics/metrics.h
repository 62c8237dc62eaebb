/* What the agent says of itself: /metrics for Prometheus, and /healthz. */
#pragma once

#include "user/push/pusher.h"

/* How an interval ended. */
struct interval_outcome {
	const struct profile *profile;
	const char *problem; /* why it has no samples that can be trusted, or NULL */
	bool is_unsaved;
};

struct metrics;

struct metrics *metrics_new(const char *address, uint64_t interval, GError **error);

/* The pusher may be NULL, and must outlive the metrics. */
void metrics_start(struct metrics *metrics, struct pusher *pusher);
void metrics_free(struct metrics *metrics);

void metrics_add_interval(struct metrics *metrics, const struct interval_outcome *outcome);

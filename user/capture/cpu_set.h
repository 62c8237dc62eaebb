/* The sampling event and the side band of every CPU that is online. */
#pragma once

#include "user/capture/batch.h"
#include "user/capture/perf_events.h"

struct cpu_set;

/* Opens the side bands, and adds them and the hotplug announcements to the epoll set.
 * Prompt ones are readable at every change. */
struct cpu_set *cpu_set_open(const struct perf_event_spec *event, bool is_prompt, int program_fd,
			     int epoll_fd, GError **error);
void cpu_set_close(struct cpu_set *set);

bool cpu_set_start_sampling(struct cpu_set *set, GError **error);
void cpu_set_stop_sampling(struct cpu_set *set);

/* Fills in a batch's changes, and takes on the CPUs that have come online. */
void cpu_set_drain(struct cpu_set *set, struct capture_batch *batch);

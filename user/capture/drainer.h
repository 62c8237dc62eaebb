/*
 * A thread that moves records from the kernel's rings into a bounded queue, so that no sample is
 * lost while the main thread parses a large file.
 */
#pragma once

#include "user/capture/cpu_set.h"
#include "user/capture/thread_passes.h"

#define DRAINER_IDLE_INTERVAL (100 * MILLISECOND) /* its shortest sleep, if nothing wakes it */

struct drainer;

uint32_t drainer_count_rings(uint32_t cpu_count, uint32_t ring_size);

/* Creates the rings and puts them into the map of rings. */
struct drainer *drainer_open(int rings_fd, uint32_t ring_count, uint32_t ring_size, GError **error);
void drainer_close(struct drainer *drainer);
int drainer_epoll_fd(const struct drainer *drainer);
int drainer_ready_fd(const struct drainer *drainer);

/*
 * The thread owns the CPU set, and the passes if there are any, until drainer_stop, which ends
 * sampling and drains what is left.
 */
void drainer_start(struct drainer *drainer, struct cpu_set *cpus, struct thread_passes *passes,
		   uint64_t wakeup_interval);
void drainer_stop(struct drainer *drainer);

struct capture_batch *drainer_next(struct drainer *drainer);
void drainer_wake(struct drainer *drainer);

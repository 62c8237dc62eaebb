/*
 * A thread that moves records from the kernel's rings into a bounded queue, so that no sample is
 * lost while the main thread parses a large file.
 */
#pragma once

#include "user/capture/cpu_set.h"

#define RING_READER_IDLE_INTERVAL                                                                  \
	(100 * MILLISECOND) /* its shortest sleep, if nothing wakes it                             \
			     */

struct ring_reader;

uint32_t ring_reader_count_rings(uint32_t cpu_count, uint32_t ring_size);

/* Creates the rings and puts them into the map of rings. */
struct ring_reader *ring_reader_open(int rings_fd, uint32_t ring_count, uint32_t ring_size,
				     GError **error);
void ring_reader_close(struct ring_reader *reader);
int ring_reader_epoll_fd(const struct ring_reader *reader);
int ring_reader_ready_fd(const struct ring_reader *reader);

/*
 * The thread owns the CPU set, and runs the poller if there is one, until ring_reader_stop, which
 * ends sampling and drains what is left.
 */
void ring_reader_start(struct ring_reader *reader, struct cpu_set *cpus, struct poller poller,
		       uint64_t wakeup_interval);
void ring_reader_stop(struct ring_reader *reader);

struct capture_batch *ring_reader_next(struct ring_reader *reader);
void ring_reader_wake(struct ring_reader *reader);

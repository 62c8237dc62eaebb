/* For -e wall: looks at the threads that are off their CPUs, at every tick of a timer. */
#pragma once

#include <bpf/libbpf.h>

#include "user/capture/capture.h"

struct thread_passes;

/* `everyone` visits all threads. With a map of targets, only theirs need be visited. */
struct thread_passes *thread_passes_open(const struct bpf_link *everyone,
					 const struct bpf_program *program,
					 const struct bpf_map *targets, struct thread_pass *shared,
					 uint64_t interval);
void thread_passes_close(struct thread_passes *passes);

/* For the thread that is to run them. Gives a descriptor that is readable when one is due. */
int thread_passes_start(struct thread_passes *passes);

/* Goes on with a pass, or starts one that is due. True if it is waiting for room in the rings. */
bool thread_passes_run(struct thread_passes *passes, struct capture_batch *batch);

/* Any thread may call these two. */
void thread_passes_refresh(struct thread_passes *passes);
void thread_passes_add_totals(const struct thread_passes *passes, struct capture_totals *totals);

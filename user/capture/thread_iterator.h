/* Runs a BPF iterator over the targets' threads. */
#pragma once

#include <linux/types.h>

#include "resolve/base/base.h"

struct bpf_map;
struct bpf_program;
struct thread_iterator;

/* With a map of targets, only their threads need be visited. BPF counts its changes. */
struct thread_iterator *thread_iterator_open(const struct bpf_program *program,
					     const struct bpf_map *targets,
					     const volatile __u64 *changes);
void thread_iterator_close(struct thread_iterator *iterator);

/* Starts a round over the targets that there are now. */
void thread_iterator_start(struct thread_iterator *iterator);
bool thread_iterator_is_done(const struct thread_iterator *iterator);

/*
 * Appends what the program writes, until the round is done or the program asks for a pause.
 * Meanwhile *pid is the process that is being visited, or 0 for all. False if a visit has failed.
 */
bool thread_iterator_run(struct thread_iterator *iterator, uint32_t *pid, GByteArray *output);

/* What BPF does for a runtime's heap tracker. */
#pragma once

#include "user/record/source.h"
#include "user/runtime/heap_tracker.h"

/* Has each call of the runtime's sampling function make a sample. */
struct uprobe *probe_sampling_function(struct recorder *recorder, struct target *target,
				       const struct runtime_instance *instance, GError **error);

/* To answer a poll, a runtime may allocate on top of whatever the program was doing. */
bool is_allocation_of_a_poll(const GArray *frames);

/* Where native code has allocated with no script on the stack, its own function becomes the leaf.
 */
void drop_allocator_frames(GArray *frames);

/* The request's context is the recorder. */
bool read_user_signal(const struct heap_request *request, struct signal_action *action);

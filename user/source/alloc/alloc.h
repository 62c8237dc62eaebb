/* For -e alloc: hooks each process's runtime, and gives each sample its class. */
#pragma once

#include "user/record/recorder_internal.h"

#define UNFOUND_BUFFER_TEXT                                                                        \
	"cannot tell how much was allocated: this build of V8 does not keep its buffers as Node 20 to 24 do"

/* Fails if there are targets, and none of them can ever be hooked. */
bool allocations_check_targets(struct recorder *recorder, GError **error);

/* Fails if the profile would say that less was allocated than was. */
bool allocations_check_result(const struct recorder *recorder, GError **error);

/* Hooks a process whose settings BPF has, unless that is done or cannot be. */
void allocations_hook(struct recorder *recorder, struct target *target);

/* Leaves out the frames between the allocating function and the hook. */
void allocations_trim(GArray *frames);

void allocations_add(struct recorder *recorder, struct target *target,
		     const struct sample_event *event, struct pending_sample *sample);
void allocations_take_class(struct recorder *recorder, struct target *target,
			    const struct sample_event *event);

/* Counts the samples that still await their classes. */
void allocations_give_up(struct recorder *recorder, struct target *target);

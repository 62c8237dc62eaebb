/* Takes what a runtime's heap tracker tells of one process into the recording. */
#pragma once

#include "user/record/source.h"
#include "user/runtime/heap_tracker.h"

struct target_feed {
	struct heap_feed feed;
	struct recorder *recorder;
	struct target *target;
};

void target_feed_init(struct target_feed *feed, struct recorder *recorder, struct target *target);

void say_of_target(struct recorder *recorder, struct target *target, const char *kind,
		   const char *text);

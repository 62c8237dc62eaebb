/*
 * A method that is first read after classes were unloaded may not be the one that was sampled. In a
 * JVM that keeps unloading them, each sample wakes jitprof, which then reads it in time.
 */
#pragma once

#include "resolve/base/base.h"

struct unloading {
	uint32_t lossy_epoch;
	uint64_t lost_at;     /* or 0 */
	uint64_t lossy_until; /* each further unloading puts this off */
	uint64_t unloaded_at;
};

void unloading_note_loss(struct unloading *unloading, uint32_t epoch, uint64_t time);
void unloading_note(struct unloading *unloading, uint64_t time);
bool unloading_is_urgent(const struct unloading *unloading, uint64_t time);

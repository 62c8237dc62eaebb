/* For -e wall: a thread's last sample is held, and counted again for as long as it has not run. */
#pragma once

#include "user/record/recorder_internal.h"

void wall_time_add(struct recorder *recorder, struct target *target,
		   const struct sample_event *event, const struct pending_sample *sample);
void wall_time_repeat(struct recorder *recorder, const struct capture_batch *batch);

/* Says so if there were too many threads to look at them at every tick. */
void wall_time_check_rate(struct recorder *recorder, const struct capture_totals *totals);

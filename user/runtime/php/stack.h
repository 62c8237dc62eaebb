/* Puts PHP's frames, with their lines and tiers, in the places of the loops that run them. */
#pragma once

#include "user/profile/causes.h"
#include "user/runtime/php/loops.h"

struct php_sample {
	const struct snapshot *snapshot;
	GArray *native; /* of struct frame, which is edited */
	enum cause truncation;
	GArray *loops; /* of php_loop, as the unwinder has met them */
	bool has_jit;
	bool is_switching; /* to or from a generator or a fiber */
};

/* Returns why the result is truncated, if it is. */
enum cause php_place_frames(struct php_reader *reader, const struct php_sample *sample);

/* A heap feed without a recording behind it. Each frame is a marker with its function and line. */
#pragma once

#include "user/runtime/heap_tracker.h"

static inline void add_plain_birth(struct heap_feed *feed, const struct sampled_object *object)
{
	struct profile *profile = feed->profile;
	struct birth birth = object->birth;

	for (size_t i = object->depth; i-- > 0;) {
		const struct source_function *function = object->frames[i]->functions;
		g_autofree char *name = g_strdup_printf("%s:%u", function->name, function->line);

		birth.stack =
			profile_add_call(profile, birth.stack, profile_add_marker(profile, name));
	}
	birth.stack =
		profile_add_call(profile, birth.stack, profile_add_marker(profile, object->class));
	birth.thread = profile_add_thread(profile, (struct thread){ .name = object->thread_name });
	heap_note_birth(profile, feed->process, object->id, birth);
}

/* The caller frees its profile. */
static inline struct heap_feed plain_heap_feed(void)
{
	struct profile *profile = heap_profile_new(HEAP_SAMPLING_INTERVAL);

	return (struct heap_feed){ .profile = profile,
				   .process = heap_add_process(profile->heap, 1),
				   .add_birth = add_plain_birth };
}

#include "user/runtime/hotspot/known_frames.h"

#define FIRST_CAPACITY 256
#define MAX_KNOWN_FRAMES 131072

void known_frames_clear(struct known_frames *frames)
{
	g_free(frames->slots);
	*frames = (struct known_frames){ 0 };
}

static void grow(struct known_frames *frames)
{
	g_autofree struct known_frame *old = frames->slots;
	size_t old_capacity = frames->capacity;

	frames->capacity = MAX(2 * old_capacity, FIRST_CAPACITY);
	frames->slots = g_new0(struct known_frame, frames->capacity);
	for (size_t i = 0; i < old_capacity; i++) {
		if (old[i].key)
			*known_frames_slot(frames, old[i].key) = old[i];
	}
}

void known_frames_add(struct known_frames *frames, struct known_frame frame, uint64_t valid_from)
{
	if (frames->count >= MAX_KNOWN_FRAMES)
		known_frames_clear(frames);
	if (frames->count >= frames->capacity / 2)
		grow(frames);

	struct known_frame *slot = known_frames_slot(frames, frame.key);

	frames->count += !slot->key;
	frames->valid_from = MAX(frames->valid_from, valid_from);
	*slot = frame;
}

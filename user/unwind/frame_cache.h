/* Remembers where addresses lead, as most frames of a sample were in the samples before it. */
#pragma once

#include "user/unwind/frame.h"

struct frame_cache;

/* Free it with g_free. */
struct frame_cache *frame_cache_new(void);

/* The process must not change, nor the moment go, while its frames are located. */
void frame_cache_enter(struct frame_cache *cache, struct process *process,
		       const struct moment *moment);

/* Always returns what frame_locate would give. */
struct frame frame_cache_locate(struct frame_cache *cache, uint64_t address);

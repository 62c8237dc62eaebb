/* Remembers where addresses lead, as most frames of a sample were in the samples before it. */
#pragma once

#include "user/unwind/frame.h"

struct frame_cache;

/* Free it with g_free. */
struct frame_cache *frame_cache_new(void);

/*
 * The process must not change, nor the moment go, while its frames are located. Returns a number
 * that, with the moment's table_size, is the same only for moments with the same frames, or 0.
 */
uint64_t frame_cache_enter(struct frame_cache *cache, struct process *process,
			   const struct moment *moment);

/* Always what frame_locate would give. */
struct frame frame_cache_locate(struct frame_cache *cache, uint64_t address);

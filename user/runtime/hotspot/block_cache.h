/* Reads memory that does not change, such as a compiled method's tables, a block at a time. */
#pragma once

#include "user/process/memory.h"

struct block_cache;

/* Free it with g_free. */
struct block_cache *block_cache_new(struct process *process);

/*
 * This is process_read_some, but may give what an earlier call with the same owner has read. The
 * owner is a unique_id of the object that the memory belongs to.
 */
size_t block_cache_read(struct block_cache *cache, uint64_t owner, uint64_t address, void *buffer,
			size_t size);

#include "user/runtime/hotspot/block_cache.h"

#define CACHED_BLOCK_SIZE 2048
#define CACHED_BLOCKS 128

struct block_cache {
	struct process *process;
	struct block {
		uint64_t owner;
		uint64_t address;
		size_t size;
	} blocks[CACHED_BLOCKS];
	uint8_t bytes[CACHED_BLOCKS][CACHED_BLOCK_SIZE];
};

struct block_cache *block_cache_new(struct process *process)
{
	struct block_cache *cache = g_new(struct block_cache, 1);

	cache->process = process;
	memset(cache->blocks, 0, sizeof(cache->blocks));
	return cache;
}

static size_t read_in_block(struct block_cache *cache, uint64_t owner, uint64_t address,
			    uint8_t *buffer, size_t size)
{
	size_t offset = address % CACHED_BLOCK_SIZE;
	uint64_t start = address - offset;
	size_t slot = hash_pair(owner, start) % CACHED_BLOCKS;
	struct block *block = &cache->blocks[slot];

	if (block->owner != owner || block->address != start || block->size <= offset)
		*block = (struct block){ .owner = owner,
					 .address = start,
					 .size = process_read_some(cache->process, start,
								   cache->bytes[slot],
								   CACHED_BLOCK_SIZE) };
	if (block->size <= offset)
		return 0;
	size = MIN(size, block->size - offset);
	memcpy(buffer, cache->bytes[slot] + offset, size);
	return size;
}

size_t block_cache_read(struct block_cache *cache, uint64_t owner, uint64_t address, void *buffer,
			size_t size)
{
	size_t done = 0;

	/* The limit on reads is also what bounds the work on one sample. */
	process_charge_reads(cache->process, 1);
	for (size_t part = 1; part && done < size && !process_is_out_of_reads(cache->process);
	     done += part)
		part = read_in_block(cache, owner, address + done, (uint8_t *)buffer + done,
				     size - done);
	return done;
}

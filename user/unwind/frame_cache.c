#include "user/unwind/frame_cache.h"

#define CACHED_FRAMES 2048

struct cached_frame {
	uint64_t version;
	uint64_t table_size;
	struct frame frame;
};

struct frame_cache {
	struct process *process;
	const struct moment *moment;
	uint64_t version; /* of the tables and mappings; 0 if a frame depends on the exact time */
	struct cached_frame frames[CACHED_FRAMES];
};

struct frame_cache *frame_cache_new(void)
{
	return g_new0(struct frame_cache, 1);
}

void frame_cache_enter(struct frame_cache *cache, struct process *process,
		       const struct moment *moment)
{
	uint64_t tables = jit_tables_version(process, moment);

	cache->process = process;
	cache->moment = moment;
	cache->version = tables && moment->time >= process->space.changed_at
				 ? hash_pair(tables, process->space.version)
				 : 0;
}

struct frame frame_cache_locate(struct frame_cache *cache, uint64_t address)
{
	struct cached_frame *cached =
		&cache->frames[hash_pair(address, cache->process->pid) % CACHED_FRAMES];

	if (!cache->version || cached->version != cache->version ||
	    cached->table_size != cache->moment->table_size || cached->frame.address != address)
		*cached = (struct cached_frame){
			.version = cache->version,
			.table_size = cache->moment->table_size,
			.frame = frame_locate(cache->process, address, cache->moment),
		};
	return cached->frame;
}

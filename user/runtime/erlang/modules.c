#include "user/runtime/erlang/modules.h"

#define MAX_MODULES MIB
#define MAX_REPLACED 16
#define MAX_CACHED_SIZE (128 * MIB)

struct code_range {
	uint64_t start;
	uint64_t end;
};

void beam_cache_init(struct beam_cache *cache)
{
	*cache = (struct beam_cache){
		.modules = g_ptr_array_new_with_free_func((GDestroyNotify)beam_module_free),
		.replaced = g_ptr_array_new_with_free_func((GDestroyNotify)beam_module_free),
	};
}

void beam_cache_clear(struct beam_cache *cache)
{
	g_ptr_array_unref(cache->modules);
	g_ptr_array_unref(cache->replaced);
}

void beam_cache_empty(struct beam_cache *cache)
{
	g_ptr_array_set_size(cache->modules, 0);
	g_ptr_array_set_size(cache->replaced, 0);
	cache->size = 0;
}

void beam_cache_trim(struct beam_cache *cache)
{
	while (cache->replaced->len > MAX_REPLACED) {
		cache->size -= ((struct beam_module *)cache->replaced->pdata[0])->bytes.size;
		g_ptr_array_remove_index(cache->replaced, 0);
	}
	if (cache->size > MAX_CACHED_SIZE)
		beam_cache_empty(cache);
}

static guint first_ending_after(const struct beam_cache *cache, uint64_t address)
{
	guint low = 0;

	for (guint high = cache->modules->len; low < high;) {
		guint middle = (low + high) / 2;
		const struct beam_module *module = cache->modules->pdata[middle];

		if (module->start + module->bytes.size <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void add(struct beam_cache *cache, struct beam_module *module)
{
	guint place = first_ending_after(cache, module->start);

	while (place < cache->modules->len) {
		const struct beam_module *old = cache->modules->pdata[place];

		if (old->start >= module->start + module->bytes.size)
			break;
		g_ptr_array_add(cache->replaced, g_ptr_array_steal_index(cache->modules, place));
	}
	cache->size += module->bytes.size;
	g_ptr_array_insert(cache->modules, (gint)place, module);
}

static bool has_md5(const struct beam_module *module, struct bytes md5)
{
	return md5.size >= MD5_SIZE &&
	       !memcmp(md5.data, beam_module_bytes_from(module, module->md5).data, MD5_SIZE);
}

static uint64_t sampled_md5_address(const struct emulator *emulator, const struct copies *copies,
				    uint64_t header)
{
	return word_in(copied_at(copies, header + emulator->layout->header_md5), 0);
}

static bool was_at(const struct beam_module *module, const struct emulator *emulator,
		   const struct copies *copies, uint64_t epoch, uint64_t address)
{
	if (!beam_module_bytes_from(module, address).size)
		return false;

	uint64_t md5 = sampled_md5_address(emulator, copies, module->start);

	if (md5)
		return md5 == module->md5 && has_md5(module, copied_at(copies, md5));
	return module->epoch == epoch && epoch != NO_EPOCH;
}

struct beam_module *beam_cache_find(const struct beam_cache *cache, const struct emulator *emulator,
				    const struct copies *copies, uint64_t epoch, uint64_t address)
{
	guint place = first_ending_after(cache, address);

	if (place < cache->modules->len &&
	    was_at(cache->modules->pdata[place], emulator, copies, epoch, address))
		return cache->modules->pdata[place];
	for (guint i = cache->replaced->len; i && cache->replaced->len - i < MAX_REPLACED; i--) {
		if (was_at(cache->replaced->pdata[i - 1], emulator, copies, epoch, address))
			return cache->replaced->pdata[i - 1];
	}
	return NULL;
}

static struct code_range find_range(const struct emulator *emulator, uint64_t address)
{
	uint64_t index =
		emulator_word(emulator, emulator->variables[ERLANG_CODE_INDEX]) & CODE_INDEX_MASK;
	uint64_t ranges = emulator->variables[ERLANG_RANGES] + (index << RANGES_SHIFT);
	uint64_t table = emulator_word(emulator, ranges);
	uint64_t high = MIN(emulator_word(emulator, ranges + RANGES_COUNT), MAX_MODULES);
	struct code_range range;

	for (uint64_t low = 0; low < high;) {
		uint64_t middle = (low + high) / 2;

		if (!process_read(emulator->process, table + (middle << RANGE_SHIFT), &range,
				  sizeof(range)))
			break;
		if (address < range.start)
			high = middle;
		else if (address >= range.end)
			low = middle + 1;
		else
			return range;
	}
	return (struct code_range){ 0 };
}

/* A module that was purged while it was being read is a mixture of two. */
static bool is_still_loaded(const struct emulator *emulator, const struct beam_module *module)
{
	struct code_range range = find_range(emulator, module->start);
	uint8_t md5[MD5_SIZE];

	return range.start == module->start && range.end - range.start == module->bytes.size &&
	       process_read(emulator->process, module->md5, md5, sizeof(md5)) &&
	       has_md5(module, (struct bytes){ .data = md5, .size = sizeof(md5) });
}

/* This saves reading a module that could not count. */
static bool may_be_as_sampled(const struct emulator *emulator, const struct copies *copies,
			      uint64_t epoch, uint64_t header)
{
	uint64_t address = sampled_md5_address(emulator, copies, header);

	if (!address)
		return emulator_epoch(emulator) == epoch;
	return emulator_word(emulator, address) == word_in(copied_at(copies, address), 0);
}

struct beam_module *beam_cache_load(struct beam_cache *cache, const struct emulator *emulator,
				    const struct copies *copies, uint64_t epoch, uint64_t address)
{
	uint64_t epoch_before = emulator_epoch(emulator);
	struct code_range range = find_range(emulator, address);

	if (!range.start || !may_be_as_sampled(emulator, copies, epoch, range.start))
		return NULL;

	struct beam_module *module =
		beam_module_read(emulator, range.start, range.end - range.start);

	if (!module)
		return NULL;
	if (!is_still_loaded(emulator, module)) {
		beam_module_free(module);
		return NULL;
	}
	module->epoch = emulator_epoch(emulator) == epoch_before ? epoch_before : NO_EPOCH;
	add(cache, module);
	return beam_cache_find(cache, emulator, copies, epoch, address);
}

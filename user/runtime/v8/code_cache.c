#include "user/runtime/v8/code_cache.h"

#define MAX_CACHE_SIZE (32 * MIB)

static int compare_starts(const void *left, const void *right)
{
	return (left > right) - (left < right);
}

static void free_tables(struct known_code *known)
{
	g_clear_pointer(&known->positions, g_bytes_unref);
	g_clear_pointer(&known->inlinings, g_bytes_unref);
	g_clear_pointer(&known->literals, g_hash_table_unref);
	g_clear_pointer(&known->inlining_map, inlining_map_free);
}

static void free_known(void *data)
{
	struct known_code *known = data;

	if (known->regexp) {
		g_free(known->regexp->name);
		g_free(known->regexp->site);
		g_free(known->regexp);
	}
	free_tables(known);
	g_free(known);
}

void code_cache_init(struct code_cache *cache, const struct v8_heap *heap,
		     struct function_cache *functions)
{
	*cache = (struct code_cache){ .heap = heap,
				      .functions = functions,
				      .present = g_tree_new(compare_starts),
				      .all = g_ptr_array_new_with_free_func(free_known),
				      .bytecode_positions = g_hash_table_new_full(
					      NULL, NULL, NULL, (GDestroyNotify)g_bytes_unref) };
}

void code_cache_destroy(struct code_cache *cache)
{
	g_tree_unref(cache->present);
	g_ptr_array_unref(cache->all);
	g_hash_table_unref(cache->bytecode_positions);
}

void code_cache_clear(struct code_cache *cache)
{
	g_tree_remove_all(cache->present);
	g_ptr_array_set_size(cache->all, 0);
	g_hash_table_remove_all(cache->bytecode_positions);
	cache->last_found = NULL;
	cache->size = 0;
}

void code_cache_begin_sample(struct code_cache *cache, uint64_t time)
{
	cache->sample_time = time;
	cache->now = clock_now(CLOCK_MONOTONIC);
}

bool code_cache_is_full(const struct code_cache *cache)
{
	return cache->size > MAX_CACHE_SIZE;
}

bool code_cache_overflows(const struct code_cache *cache)
{
	return cache->size > 2 * MAX_CACHE_SIZE;
}

void code_cache_count_table(struct code_cache *cache, struct known_code *known, size_t size)
{
	known->table_size += size;
	cache->size += size;
}

/* The tree is in the order of the starts, and this is the last code that starts at or below. */
static struct known_code *last_up_to(const struct code_cache *cache, uint64_t address)
{
	GTreeNode *above = g_tree_upper_bound(cache->present, GSIZE_TO_POINTER(address));
	GTreeNode *node = above ? g_tree_node_previous(above) : g_tree_node_last(cache->present);

	return node ? g_tree_node_value(node) : NULL;
}

static void evict(struct code_cache *cache, struct known_code *known)
{
	g_tree_remove(cache->present, GSIZE_TO_POINTER(known->code.start));
	free_tables(known);
	cache->size -= known->table_size;
	known->is_gone = true;
}

bool code_cache_confirm(struct code_cache *cache, struct known_code *known)
{
	if (known->is_gone)
		return false;
	if (known->checked_at >= cache->sample_time)
		return true;
	if (code_has_same_header(cache->heap, &known->code))
		known->checked_at = cache->now;
	else
		evict(cache, known);
	return !known->is_gone;
}

static struct known_code *add(struct code_cache *cache, const struct v8_code *code)
{
	struct known_code *known;

	while ((known = last_up_to(cache, code->start + code->size - 1)) &&
	       known->code.start + known->code.size > code->start)
		evict(cache, known);
	known = g_new(struct known_code, 1);
	*known = (struct known_code){ .code = *code, .checked_at = cache->now };
	g_tree_insert(cache->present, GSIZE_TO_POINTER(code->start), known);
	g_ptr_array_add(cache->all, known);
	cache->size += sizeof(*known);
	return known;
}

static bool holds(struct code_cache *cache, struct known_code *known, uint64_t address)
{
	return known && address - known->code.start < known->code.size &&
	       code_cache_confirm(cache, known);
}

struct known_code *code_cache_find(struct code_cache *cache, const struct frame *frame)
{
	if (holds(cache, cache->last_found, frame->address))
		return cache->last_found;

	struct known_code *known = last_up_to(cache, frame->address);
	struct v8_code code;

	if (!holds(cache, known, frame->address))
		known = code_holding(cache->heap, frame->mapping, frame->address, &code)
				? add(cache, &code)
				: NULL;
	cache->last_found = known;
	return known;
}

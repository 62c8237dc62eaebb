#include "user/runtime/v8/builtins.h"

#include "user/runtime/runtime.h"
#include "user/unwind/cfi.h"

#define MAX_CACHED_PCS 65536

extern const struct runtime v8_runtime;

enum pc_state {
	PC_UNSEEN,
	PC_NATIVE,
	PC_BUILTIN,
	PC_IN_FAMILY, /* plus its enum builtin_family */
};

void builtin_cache_init(struct builtin_cache *cache)
{
	*cache = (struct builtin_cache){ .pcs = g_hash_table_new(NULL, NULL) };
}

void builtin_cache_destroy(struct builtin_cache *cache)
{
	g_hash_table_unref(cache->pcs);
}

void builtin_cache_clear(struct builtin_cache *cache)
{
	g_hash_table_remove_all(cache->pcs);
	cache->file_id = 0;
}

static unsigned int state_at(const struct builtin_cache *cache, const struct frame *frame)
{
	return GPOINTER_TO_UINT(
		g_hash_table_lookup(cache->pcs, GSIZE_TO_POINTER(frame->file_address)));
}

static unsigned int set_state(struct builtin_cache *cache, const struct frame *frame,
			      unsigned int state)
{
	if (g_hash_table_size(cache->pcs) >= MAX_CACHED_PCS)
		g_hash_table_remove_all(cache->pcs);
	g_hash_table_insert(cache->pcs, GSIZE_TO_POINTER(frame->file_address),
			    GUINT_TO_POINTER(state));
	return state;
}

bool builtin_is_at(struct builtin_cache *cache, const struct frame *frame)
{
	struct mapped_file *file = frame_file(frame);

	if (!cache->file_id || file->id != cache->file_id) {
		if (!frame_is_in_runtime(frame, &v8_runtime))
			return false;
		builtin_cache_clear(cache);
		cache->file_id = file->id;
	}

	unsigned int state = state_at(cache, frame);

	if (state == PC_UNSEEN)
		state = set_state(cache, frame,
				  cfi_rule_in_file(file, frame->file_address) ? PC_NATIVE
									      : PC_BUILTIN);
	return state != PC_NATIVE;
}

static enum builtin_family family_by_name(const struct frame *frame)
{
	struct native_symbol symbol = { 0 };

	native_names_find(frame_file(frame)->names, frame->file_address, &symbol);

	g_autofree char *name = symbol.name;

	if (name && g_str_has_prefix(name, "Builtins_Baseline"))
		return BUILTIN_BASELINE;
	return name && g_str_has_prefix(name, "Builtins_Interpreter") ? BUILTIN_INTERPRETER
								      : BUILTIN_OTHER;
}

enum builtin_family builtin_family_at(struct builtin_cache *cache, const struct frame *frame)
{
	unsigned int state = state_at(cache, frame);

	if (state < PC_IN_FAMILY)
		state = set_state(cache, frame, PC_IN_FAMILY + family_by_name(frame));
	return state - PC_IN_FAMILY;
}

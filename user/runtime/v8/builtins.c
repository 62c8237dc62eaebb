#include "user/runtime/v8/builtins.h"

#include "user/runtime/runtime.h"
#include "user/unwind/cfi.h"

#define MAX_CACHED_PCS 65536

extern const struct runtime v8_runtime;

void builtin_cache_init(struct builtin_cache *cache)
{
	*cache = (struct builtin_cache){ .families = g_hash_table_new(NULL, NULL) };
}

void builtin_cache_destroy(struct builtin_cache *cache)
{
	g_hash_table_unref(cache->families);
}

void builtin_cache_clear(struct builtin_cache *cache)
{
	g_hash_table_remove_all(cache->families);
	cache->file_id = 0;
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
	return !cfi_rule_in_file(file, frame->file_address);
}

static enum builtin_family family_of(const char *name)
{
	if (name && g_str_has_prefix(name, "Builtins_Baseline"))
		return BUILTIN_BASELINE;
	if (name && strstr(name, "JSToWasm"))
		return BUILTIN_WASM_ENTRY;
	return name && g_str_has_prefix(name, "Builtins_Interpreter") ? BUILTIN_INTERPRETER
								      : BUILTIN_OTHER;
}

enum builtin_family builtin_family_at(struct builtin_cache *cache, const struct frame *frame)
{
	void *key = GSIZE_TO_POINTER(frame->file_address);
	struct native_symbol symbol = { 0 };
	void *cached;

	if (g_hash_table_lookup_extended(cache->families, key, NULL, &cached))
		return GPOINTER_TO_UINT(cached);
	native_names_find(frame_file(frame)->names, frame->file_address, &symbol);

	g_autofree char *name = symbol.name;
	enum builtin_family family = family_of(name);

	if (g_hash_table_size(cache->families) < MAX_CACHED_PCS)
		g_hash_table_insert(cache->families, key, GUINT_TO_POINTER(family));
	return family;
}

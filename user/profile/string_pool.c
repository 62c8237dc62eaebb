#include "user/profile/string_pool.h"

guint hash_name(const void *text)
{
	return (guint)hash_bytes(text, strlen(text));
}

struct string_pool string_pool_new(void)
{
	return (struct string_pool){ .storage = g_string_chunk_new(16 * KIB),
				     .set = g_hash_table_new(hash_name, g_str_equal) };
}

void string_pool_clear(struct string_pool *pool)
{
	g_hash_table_unref(pool->set);
	g_string_chunk_free(pool->storage);
}

const char *string_pool_find(const struct string_pool *pool, const char *text)
{
	return g_hash_table_lookup(pool->set, text);
}

const char *string_pool_add(struct string_pool *pool, const char *text)
{
	const char *known = string_pool_find(pool, text);

	if (known)
		return known;

	char *copy = g_string_chunk_insert(pool->storage, text);

	g_hash_table_add(pool->set, copy);
	return copy;
}

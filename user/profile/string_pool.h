/* One copy of each string, so that equal strings have equal addresses. */
#pragma once

#include "resolve/base/base.h"

struct string_pool {
	GStringChunk *storage;
	GHashTable *set;
};

struct string_pool string_pool_new(void);
void string_pool_clear(struct string_pool *pool);

/* Returns NULL if the pool does not have the text. */
const char *string_pool_find(const struct string_pool *pool, const char *text);
const char *string_pool_add(struct string_pool *pool, const char *text);

/* Hashes a name from a file. Whole families of similar names have the same g_str_hash. */
guint hash_name(const void *text);

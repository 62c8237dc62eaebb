/* One copy of each string, so that equal strings have equal addresses. */
#pragma once

#include "user/profile/hash_index.h"

struct string_pool {
	GStringChunk *storage;
	GPtrArray *strings; /* in the order in which they came */
	struct hash_index index;
	size_t text_size;
};

struct string_pool string_pool_new(void);
void string_pool_clear(struct string_pool *pool);

const char *string_pool_add(struct string_pool *pool, const char *text);

/* The same, but bytes that are not UTF-8 are replaced. All of a pool's strings must come this way.
 */
const char *string_pool_add_valid(struct string_pool *pool, const char *text);

/* Adds text that has no NUL, and gives its index in `strings`. */
uint32_t string_pool_number(struct string_pool *pool, const char *text, size_t length);

struct text_span {
	const char *start;
	size_t length;
};

#define MAX_SPANS 32

/* The same for up to MAX_SPANS texts, whose misses of the processor's cache then overlap. */
void string_pool_numbers(struct string_pool *pool, const struct text_span *spans, size_t count,
			 uint32_t *numbers);

/* The memory that is in use. */
size_t string_pool_size(const struct string_pool *pool);

/* Hashes a name from a file. Whole families of similar names have the same g_str_hash. */
guint hash_name(const void *text);

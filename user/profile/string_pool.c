#include "user/profile/string_pool.h"

struct search {
	const char *text;
	size_t length;
	uint32_t hash;
	struct hash_slot *slot;
};

guint hash_name(const void *text)
{
	return (guint)hash_bytes(text, strlen(text));
}

struct string_pool string_pool_new(void)
{
	return (struct string_pool){ .storage = g_string_chunk_new(16 * KIB),
				     .strings = g_ptr_array_new(),
				     .index = hash_index_new() };
}

void string_pool_clear(struct string_pool *pool)
{
	hash_index_clear(&pool->index);
	g_ptr_array_unref(pool->strings);
	g_string_chunk_free(pool->storage);
}

static struct search find_hashed(const struct string_pool *pool, const char *text, size_t length,
				 uint32_t hash)
{
	struct search search = { .text = text, .length = length, .hash = hash };
	uint32_t position = search.hash;

	while ((search.slot = hash_index_probe(&pool->index, search.hash, &position))->number) {
		const char *known = pool->strings->pdata[search.slot->number - 1];

		if (!strncmp(known, text, length) && !known[length])
			break;
	}
	return search;
}

static struct search find(const struct string_pool *pool, const char *text, size_t length)
{
	return find_hashed(pool, text, length, (uint32_t)hash_bytes(text, length));
}

static uint32_t add_unless_found(struct string_pool *pool, const struct search *search)
{
	uint32_t number = pool->strings->len;

	if (search->slot->number)
		return search->slot->number - 1;
	g_ptr_array_add(pool->strings, g_string_chunk_insert_len(pool->storage, search->text,
								 (gssize)search->length));
	hash_index_fill(&pool->index, search->slot, search->hash, number);
	pool->text_size += search->length + 1;
	return number;
}

uint32_t string_pool_number(struct string_pool *pool, const char *text, size_t length)
{
	struct search search = find(pool, text, length);

	return add_unless_found(pool, &search);
}

void string_pool_numbers(struct string_pool *pool, const struct text_span *spans, size_t count,
			 uint32_t *numbers)
{
	uint32_t hashes[MAX_SPANS];

	for (size_t i = 0; i < count; i++) {
		hashes[i] = (uint32_t)hash_bytes(spans[i].start, spans[i].length);
		__builtin_prefetch(&pool->index.slots[hashes[i] & pool->index.mask]);
	}
	for (size_t i = 0; i < count; i++) {
		uint32_t position = hashes[i];

		numbers[i] = hash_index_probe(&pool->index, hashes[i], &position)->number;
		if (numbers[i])
			__builtin_prefetch(pool->strings->pdata + numbers[i] - 1);
	}
	for (size_t i = 0; i < count; i++) {
		if (numbers[i])
			__builtin_prefetch(pool->strings->pdata[numbers[i] - 1]);
	}
	for (size_t i = 0; i < count; i++) {
		struct search search =
			find_hashed(pool, spans[i].start, spans[i].length, hashes[i]);

		numbers[i] = add_unless_found(pool, &search);
	}
}

const char *string_pool_add(struct string_pool *pool, const char *text)
{
	uint32_t number = string_pool_number(pool, text, strlen(text));

	return pool->strings->pdata[number];
}

/* GLib's check takes a byte at a time, and nearly every name is ASCII. */
static bool is_valid(const char *text, size_t length)
{
	uint64_t bits = 0;
	size_t i = 0;

	for (uint64_t word; i + sizeof(word) <= length; i += sizeof(word)) {
		memcpy(&word, text + i, sizeof(word));
		bits |= word;
	}
	for (; i < length; i++)
		bits |= (uint8_t)text[i];
	return !(bits & UINT64_C(0x8080808080808080)) || g_utf8_validate_len(text, length, NULL);
}

const char *string_pool_add_valid(struct string_pool *pool, const char *text)
{
	struct search search = find(pool, text, strlen(text));

	if (search.slot->number || is_valid(text, search.length)) {
		uint32_t number = add_unless_found(pool, &search);

		return pool->strings->pdata[number];
	}

	g_autofree char *valid = g_utf8_make_valid(text, -1);

	return string_pool_add(pool, valid);
}

size_t string_pool_size(const struct string_pool *pool)
{
	return pool->text_size + pool->strings->len * sizeof(char *) +
	       hash_index_size(&pool->index);
}

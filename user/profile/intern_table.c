#include "user/profile/intern_table.h"

#define INITIAL_SLOTS 16

void intern_table_init(struct intern_table *table, size_t element_size, size_t key_size)
{
	*table = (struct intern_table){
		.elements = g_array_new(FALSE, FALSE, (guint)element_size),
		.key_size = key_size,
		.element_size = element_size,
		.slots = g_new0(uint32_t, INITIAL_SLOTS),
		.slot_count = INITIAL_SLOTS,
	};
}

void intern_table_clear(struct intern_table *table)
{
	g_array_unref(table->elements);
	g_free(table->slots);
}

static uint64_t word_at(const char *key, size_t offset)
{
	uint64_t word;

	memcpy(&word, key + offset, sizeof(word));
	return word;
}

/* Keys are a word or two long, so a call to memcmp would be most of the cost. */
static bool is_same_key(const char *left, const char *right, size_t size)
{
	for (size_t i = 0; i < size; i += sizeof(uint64_t)) {
		if (word_at(left, i) != word_at(right, i))
			return false;
	}
	return true;
}

static inline uint32_t *find_slot(const struct intern_table *table, const char *key)
{
	uint64_t hash = 0;

	for (size_t i = 0; i < table->key_size; i += sizeof(uint64_t))
		hash = hash_pair(hash, word_at(key, i));
	/* Without one more round, keys that differ only in their top bits would share a slot. */
	for (hash = hash_pair(0, hash);; hash++) {
		uint32_t *slot = &table->slots[hash & (table->slot_count - 1)];

		if (!*slot || is_same_key(intern_table_at(table, *slot - 1), key, table->key_size))
			return slot;
	}
}

static void grow(struct intern_table *table)
{
	g_free(table->slots);
	table->slot_count *= 2;
	table->slots = g_new0(uint32_t, table->slot_count);
	for (uint32_t i = 0; i < intern_table_count(table); i++)
		*find_slot(table, intern_table_at(table, i)) = i + 1;
}

uint32_t intern_table_add(struct intern_table *table, const void *element)
{
	uint32_t *slot = find_slot(table, element);

	if (*slot)
		return *slot - 1;
	g_array_append_vals(table->elements, element, 1);
	*slot = intern_table_count(table);
	if (intern_table_count(table) > table->slot_count / 2)
		grow(table);
	return intern_table_count(table) - 1;
}

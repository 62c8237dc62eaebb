#include "user/profile/intern_table.h"

#include "user/profile/large_arrays.h"

#define INITIAL_CAPACITY 8

void intern_table_init(struct intern_table *table, size_t element_size, size_t key_size)
{
	*table = (struct intern_table){
		.elements = g_malloc_n(INITIAL_CAPACITY, element_size),
		.capacity = INITIAL_CAPACITY,
		.key_size = key_size,
		.element_size = element_size,
		.index = hash_index_new(),
	};
}

void intern_table_clear(struct intern_table *table)
{
	g_clear_pointer(&table->elements, g_free);
	hash_index_clear(&table->index);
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

static uint32_t hash_key(const char *key, size_t size)
{
	uint64_t hash = 0;

	for (size_t i = 0; i < size; i += sizeof(uint64_t))
		hash = hash_pair(hash, word_at(key, i));
	/* Without one more round, keys that differ only in their top bits would share a slot. */
	return (uint32_t)hash_pair(0, hash);
}

static void *append(struct intern_table *table)
{
	if (table->count == table->capacity) {
		if (table->capacity > UINT32_MAX / 2)
			g_error("failed to allocate a table of over 2^31 elements");
		table->capacity *= 2;
		table->elements =
			resized_array(table->elements, table->capacity, table->element_size);
	}
	return intern_table_at(table, table->count++);
}

uint32_t intern_table_add(struct intern_table *table, const void *element)
{
	uint32_t hash = hash_key(element, table->key_size);
	uint32_t position = hash;
	struct hash_slot *slot;

	while ((slot = hash_index_probe(&table->index, hash, &position))->number) {
		if (is_same_key(intern_table_at(table, slot->number - 1), element, table->key_size))
			return slot->number - 1;
	}
	memcpy(append(table), element, table->element_size);
	hash_index_fill(&table->index, slot, hash, table->count - 1);
	return table->count - 1;
}

uint32_t intern_table_add_child_slowly(struct intern_table *table, uint32_t parent, uint32_t label)
{
	const uint32_t node[] = { parent, label };

	if (parent + 1 != table->count)
		return intern_table_add(table, node);
	memcpy(append(table), node, sizeof(node));
	return parent + 1;
}

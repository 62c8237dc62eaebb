/* Numbers fixed-size elements by their leading key bytes, which must have no padding. */
#pragma once

#include "user/profile/hash_index.h"

struct intern_table {
	char *elements;
	uint32_t count;
	uint32_t capacity;
	size_t key_size; /* a multiple of 8 */
	size_t element_size;
	struct hash_index index;
};

void intern_table_init(struct intern_table *table, size_t element_size, size_t key_size);
void intern_table_clear(struct intern_table *table);

/* The number of the element with the same key, after adding this one if there was none. */
uint32_t intern_table_add(struct intern_table *table, const void *element);

uint32_t intern_table_add_child_slowly(struct intern_table *table, uint32_t parent, uint32_t label);

/*
 * Does that for a tree, whose elements are a parent's number and a label, of 32 bits each. Most
 * nodes come right after their parent, and are found there without the index.
 */
static inline uint32_t intern_table_add_child(struct intern_table *table, uint32_t parent,
					      uint32_t label)
{
	uint32_t next = parent + 1;
	uint32_t *node = (uint32_t *)table->elements + 2 * (size_t)next;

	if (next < table->count && node[0] == parent && node[1] == label)
		return next;
	if (next != table->count || next == table->capacity)
		return intern_table_add_child_slowly(table, parent, label);
	node[0] = parent;
	node[1] = label;
	return table->count++;
}

static inline uint32_t intern_table_count(const struct intern_table *table)
{
	return table->count;
}

/* Valid until the next element is added. */
static inline void *intern_table_at(const struct intern_table *table, uint32_t number)
{
	return table->elements + number * table->element_size;
}

/* The memory that is in use. */
static inline size_t intern_table_size(const struct intern_table *table)
{
	return table->count * table->element_size + hash_index_size(&table->index);
}

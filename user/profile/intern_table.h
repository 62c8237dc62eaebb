/*
 * Numbers fixed-size elements by their leading key bytes, which must have no padding. It is
 * written by hand because every frame of every sample goes through one.
 */
#pragma once

#include "resolve/base/base.h"

struct intern_table {
	GArray *elements;
	size_t key_size; /* a multiple of 8 */
	size_t element_size;
	uint32_t *slots; /* element number + 1 */
	uint32_t slot_count;
};

void intern_table_init(struct intern_table *table, size_t element_size, size_t key_size);
void intern_table_clear(struct intern_table *table);

/* The number of the element with the same key, after adding this one if there was none. */
uint32_t intern_table_add(struct intern_table *table, const void *element);

static inline uint32_t intern_table_count(const struct intern_table *table)
{
	return table->elements->len;
}

/* Valid until the next element is added. */
static inline void *intern_table_at(const struct intern_table *table, uint32_t number)
{
	return table->elements->data + number * table->element_size;
}
